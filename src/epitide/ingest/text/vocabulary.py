"""What column names and labels mean, in the main languages.

Words are compared without case or accents. A word that starts with `*` also matches inside a
longer one, for compounds such as Meldewoche and for scripts written without spaces.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache

CONCEPTS = {
    # Time
    "date": """date dates *yyyy *datum *fecha data dt dato datae pvm tarih tanggal ngay time
        timestamp period periodo periode periodid periodname periodcode
        *дата *日付 *日期 *年月日 *날짜 *일자 *reportdate
        *weekend""",
    "day": "day days dia jour tag giorno dag dzien den t день 日",
    "week": """week weeks wk *epiweek *yearweek *weeknum *isoweek *mmwrweek eweek *weekof *numsem
        *woche kw *semaine
        *semana sem se ew *settimana *veck uge uke viikko tydzien tyden hafta *недел *週 *周 주
        주차""",
    "month": "month *yearmonth months mes mois monat mese maand manad miesiac месяц 月",
    "year": """year yr *epiyear *isoyear *mmwryear *jahr annee an ano anio anno jaar ar vuosi
        rok yil год 年 *年份 *年度 연도""",
    "season": "season saison temporada stagione seizoen sasong сезон",
    "start": """start starting beginning begin commencing *weekstart from first ini inicio
        inizio *debut *beginn *anfang desde""",
    "end": "end ending ended *weekend *ende fin fim fine hasta bis",
    "iso": "iso *isoweek *woche kw *semaine *settimana *veck uge uke viikko tydzien tyden *недел",
    "mmwr": "*mmwr cdc epi *epiweek *epidemiolog se ew",
    "version": "asof issue issued version vintage release released snapshot *datenstand published",
    "onset": """onset episode *発病 *發病 *symptom *sintoma *sintomi sin *erkrankung *beginn
        *refdatum *発症 *发病 *заболеван""",
    "report": """*report *notif *melde *declara *segnala *registr entered entry received *публик
        *報告 *报告 *通報 *公表""",
    "specimen": """*specimen sample *diagnos *confirm collection collected *prelev *muestra
        coleta test lab result *確定 *诊断""",
    "birth": "*birth dob born *naissance *nacim *nasc *geburt *рожден *生年 *出生",
    "outcome": "outcome *discharge *evolu",
    "classification": "*classi *clasif *klassif",
    "result": "*result *ergebnis befund *risultat esito uitslag *результат *結果 *结果",
    "stamp": "*update created modified extracted exported *actualiz *atualiz *aggiorna",
    # Places
    "location": "location locations loc series geo *geograph place area lugar lieu ort",
    "place": """*country *countries nation pais pays *land paese stato state states estado uf
        *provinc *provinz *region *regiao reg *county *counties *distri *kreis *bezirk *depart
        dep *municip *commune comuna comune *kommun *gemeente *gemeinde city cidade ciudad ville
        citta stadt town *kanton *canton *prefect *territor *jurisdic admin site zone zona
        borough parish ward lga *localid *entidad entity fips nuts ags ibge *wojewodz *powiat
        adm *orgunit *organisationunit *organizationunit hsa *sewershed
        kraj okres fylke alue lan il *oblast *област *регион *стран *город *都道府県 *地区 *地域
        *省 *市 *国 *지역 시도""",
    "level": "type level *survtype tipo niveau nivel typ granularity *granularite",
    "name": "*name nom nome nombre *denomina naam navn namn nazwa label libelle lib",
    "code": """id ids *code *codigo *codice cod cd uid uuid fips iso ags nuts ibge key kod
        *objectid *unitid fid abbreviation abbr index idx unnamed zip postcode
        ubigeo sort order rank""",
    "coordinate": "lat latitude lon long lng longitude",
    "population": """*populat *populac pop *poblac *popolaz *einwohner *bevolk *habitant
        *населен *人口""",
    # Strata and people
    "age": """age ages *agegroup *alter edad idade *etari eta *leeftijd *alder wiek vek *возраст
        *年齢 *年龄 *年代 연령""",
    "sex": "sex sexe sexo sesso gender genero *geschlecht *geslacht kon plec пол *性別 *性别 성별",
    "indicator": """*indicat *indicad *indikat dataelement target metric measure variable
        signal *pathogen
        disease *erreger *maladie *enfermedad *doenca virus""",
    "pathogen": """*pathogen *patogen disease diseases *erreger *krankheit *maladie *malattia
        *enfermedad *doenca agravo virus condition illness organism *болезн *疾病""",
    "delay": "delay lag *verzug retard retraso atraso",
    "person": """*patient *paciente *paziente person persona *surname *firstname *lastname *apellido
        prenom *vorname *nachname *phone *telefon *address *adresse *direccion email *фамил
        *氏名 *姓名""",
    # What is counted
    "cases": """case *cases caso *casos cas casi *falle *faelle *fallzahl fall *confirm conf
        *bekraeft *bestaetig *bestatig *detections *suspect *sospech *suspeit probable
        *positiv *positif pos inf *infect *infekt *infiz *contagi *notifications *notificaciones
        *gevallen *tapau *tilfael *tilfell *przypadk *zakaz *pripad *nakaz vaka kasus onsets
        *smitt tartunnat cazuri fertozott *besmett slucajevi slucaji atvejai kes
        *случа *заболе *зараж *感染 *陽性 *病例 *确诊 *確診 *患者数 *報告数 *확진""",
    "admissions": """*admission *admit *hospitali hosp *ingres *internac *ricover *opname
        *aufnahme *indlaeg indlagte innlagte inlagda *госпитал *入院 ili *ilitotal ari sari""",
    "count": """value values conteo val valor valeur valore wert *waarde count counts n nb num
        number numero nombre *anzahl *aantal *antal *liczba *pocet *cantidad *quantidade
        observation observed obs y i reported *значен *количеств *数 *値""",
    "number": "n nb num number numero nombre no nr *nummer",
    "incidence": "inc *incid *inzidenz",
    "deaths": """*death dead died *deceased *fatalit cfr *mortal *deces dc *deced *muert *fallecid
        *defunc *obito *morte morti *todes *storben tote *overled *avlid *dode *kuol *zgon
        halalozas elhunyt vefat olum meninggal kematian umrli preminuli surmad mirtys
        *umrti *смерт *умер *死 *사망""",
    "recovered": """*recover *recupera *gueri *guarit dimessi *genesen *cured *hersteld
        raske friske *ozdrow *vylec gyogyult vindecati iyilesen sembuh curados
        *выздоров *治愈 *回復""",
    "active": "active *activos *ativos *actifs *aktiv *attivi *attual *current *активн",
    "vaccinated": "*vaccin *vacun *vacin *impf *вакцин *接種 *接种",
    "imported": "*import",
    "local": "local locally *autocton *autochton",
    "denominator": """*patients *visits *consultations *providers *specimens *samples *muestras
        *amostras""",
    "tests": "*test *tampon *prueba *negativ *тест *検査",
    # How it is counted
    "new": """new newly daily weekly *nuov *nuev *novo novas *nouveau *nouvelles neu neue *nieuw
        nya nye nowe today quo *diari *tagl *новы *新""",
    "cumulative": """cum *cumul *cumm *kumul *kummul *acum *accum *ytd *cumcases *cumdeaths
        *накоплен *累""",
    "total": "*total tot *gesamt *totaal all sum summe *всего *合計 *合计",
    "rate": """*rate *rates per tasa taxa taux tx tasso *100k *100000 *quote ratio *inzidenz
        cfr *率""",
    "percent": "% *percent pct perc *porcent *prozent *pourcent *positivity *процент",
    "proportion": "prop *proportion *proporc fraction share *anteil",
    "load": "*viruslast load conc *concentra *konzentra copies wval",
    "derived": """est *estim *nowcast *forecast *predict *fitted expected min max low lower up
        upper ci sd avg average mean media *moyenne *promedio *mittel rolling *smooth ma change
        *variaz *variac diff delta probable *suspect *sospech *suspeit previous prev rt
        threshold baseline activity intensity trend""",
    "filler": "of de da do di du des la le der the and by covid 19 covid19 sars cov",
}
# Longer words that a stem above would otherwise claim.
FALSE_FRIENDS = {
    "latest",
    "distribution",
    "strategy",
    "infector",
    "island",
    "islands",
    "alternative",
    "accurate",
    "separate",
    "moderate",
    "emirates",
}

# Words that mean something else together than apart.
PHRASES = {
    r"\bas of\b": "asof",
    r"\b(current|this) (day|week)\b|\bper (day|date|week|dag|vecka|uke)\b": "new",
    r"\byear to date\b|(?<= )to date\b": "ytd",
    r"\bcurrent (?=(\w+ )?(year|season))": "",
    r"\b(last|prior) (year|season)\b": "previous",
    r"\borg(ani[sz]ation(al)?)? unit\b": "orgunit",
    r"\bw [bc]\b": "week start",
}

MISSING_MARKS = [
    *["", "-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "?", "*", "**", ":", "/", "x"],
    *["na", "n/a", "n.a.", "n.a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "none", "nd", "n/d"],
    *["n.d.", "s/d", "s/i", "k.a.", "nr", "missing", "unknown", "suppressed", "no data"],
    *["not available", "not reported", "not applicable", "insufficient data", "pending"],
]
UNACCENTED = str.maketrans({"æ": "ae", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"})
DASHES = ["-", "\u2013", "\u2014"]

TOTAL_LABELS = """total|totals|totale|totaal|totalt|grand total|subtotal|all|any|overall|sum|summe
|combined|all sources|u s residents|us residents
|both|gesamt|insgesamt|alle|tous|toutes|ensemble|todos|todas|ambos|tutti|razem|celkem|yhteensa
|kaikki|toplam|national|nacional|nationwide|statewide|world|global|entire|всего|итого|合計|合计
|総数|全国|总计|전국|합계"""
MONTHS = (
    "january janvier januar januari enero janeiro gennaio января январь stycznia",
    "february fevrier februar februari febrero fevereiro febbraio февраля февраль lutego",
    "march mars marz maerz mrz maart mrt marzo marco марта marca",
    "april avril abril aprile апреля апрель kwietnia",
    "may mai mei maj mayo maio maggio мая май maja",
    "june juin juni junio junho giugno июня июнь czerwca",
    "july juillet juli julio julho luglio июля июль lipca",
    "august aout augustus augusti agosto августа sierpnia",
    "september septembre septiembre setiembre setembro settembre сентября сентябрь wrzesnia",
    "october octobre oktober octubre outubro ottobre октября октябрь pazdziernika",
    "november novembre noviembre novembro ноября ноябрь listopada",
    "december decembre dezember diciembre dezembro dicembre декабря декабрь grudnia",
)
WEEKDAYS = """monday tuesday wednesday thursday friday saturday sunday montag dienstag mittwoch
donnerstag freitag samstag sonntag lundi mardi mercredi jeudi vendredi samedi dimanche lunes martes
miercoles jueves viernes sabado domingo"""


@dataclass(frozen=True)
class Meaning:
    """The concepts in a name, and whether it also has words that stand for none."""

    concepts: frozenset[str]
    has_other_words: bool

    def has(self, *concepts: str) -> bool:
        return not self.concepts.isdisjoint(concepts)

    @property
    def is_amount(self) -> bool:
        """As in data_value or state_total, unlike week_number."""
        return self.has("total", "cumulative") or (self.has("count") and not self.has("number"))

    def is_only(self, *concepts: str) -> bool:
        """It has the first of these concepts, and nothing but these."""
        allowed = self.concepts <= {*concepts, "filler", "number"}
        return concepts[0] in self.concepts and allowed and not self.has_other_words


def fold(text: str) -> str:
    """Without case, accents or full-width forms."""
    if text.isascii():
        return text.lower()
    parts = unicodedata.normalize("NFKD", text.casefold().translate(UNACCENTED))
    return unicodedata.normalize("NFC", "".join(c for c in parts if not unicodedata.combining(c)))


def words(text: str) -> list[str]:
    """Folded words and numbers, with camelCase taken apart."""
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})(?!.week|.year)", " ", text)
    return re.findall(r"100k|\d+|%|[^\W\d_]+", fold(apart).replace("100 000", "100000"))


def spaced(text: str) -> str:
    return " ".join(words(text))


@lru_cache(maxsize=1 << 14)
def meaning(name: str) -> Meaning:
    joined = spaced(name)
    for phrase, word in PHRASES.items():
        joined = re.sub(phrase, word, joined)
    found = [_concepts_of(word) for word in joined.split()]
    return Meaning(frozenset().union(*found), not all(found))


@cache
def _dictionary() -> tuple[dict[str, set[str]], list[tuple[str, str]]]:
    whole: dict[str, set[str]] = {}
    stems = []
    for concept, entries in CONCEPTS.items():
        for entry in entries.split():
            word = fold(entry.lstrip("*"))
            whole.setdefault(word, set()).add(concept)
            if entry.startswith("*"):
                stems.append((word, concept))
    return whole, stems


@lru_cache(maxsize=1 << 14)
def _concepts_of(word: str) -> frozenset[str]:
    whole, stems = _dictionary()
    inside = () if word in FALSE_FRIENDS else (concept for stem, concept in stems if stem in word)
    return frozenset(whole.get(word, ())).union(inside)


def is_total_label(label: str) -> bool:
    """Whether a place or a stratum is called the whole: Total, All ages, 00+."""
    if label.startswith("0"):
        return bool(re.fullmatch(r"0+ ?\+|0+-(99|1\d\d)\+?", label))
    # Thousands of places are asked about, and their first letters clear nearly all.
    if label[:1].isalpha() and not fold(label).startswith(_total_openings()):
        return False
    parts, totals = words(label), _total_labels()
    if " ".join(parts) in totals:
        return True
    if not parts or parts[0] not in totals or "other" in parts:
        return False
    # "All ages" is a total; "All Saints", "All other" and "National Capital Region" are not.
    rest = meaning(" ".join(parts[1:]))
    names_a_whole = rest.has("age", "sex", "place", "location", "cases", "pathogen")
    names_a_whole &= parts[0] in ("all", "total") or not rest.has_other_words
    return names_a_whole or parts[-1] in ("sexes", "network", "edades", "groups")


@cache
def _total_labels() -> frozenset[str]:
    return frozenset(fold(label.strip()) for label in TOTAL_LABELS.split("|"))


@cache
def _total_openings() -> tuple[str, ...]:
    return tuple(label.split()[0] for label in _total_labels())


@lru_cache
def _folded_months() -> list[list[str]]:
    return [fold(spellings).split() for spellings in MONTHS]


@lru_cache(maxsize=1024)
def month_number(word: str) -> int | None:
    """The month that a folded name, or at least three letters of it, stands for."""
    months = {
        number
        for number, spellings in enumerate(_folded_months(), 1)
        if any(spelling.startswith(word) for spelling in spellings)
    }
    return months.pop() if len(word) >= 3 and len(months) == 1 else None


def is_weekday(word: str) -> bool:
    return len(word) >= 2 and any(day.startswith(word) for day in WEEKDAYS.split())
