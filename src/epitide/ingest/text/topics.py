"""What a label or a whole name is about: a disease, a kind of case, a stock, a window of days."""

import re
from functools import lru_cache

from epitide.ingest.text.vocabulary import meaning, spaced, words

DISEASES = {
    "covid-19": r"covid\w*( 19)?|c 19|sars ?co ?v( 2)?|coronavirus",
    "influenza": r"flu|flusurv|influenza\w*|grip+e?",
    "rsv": r"rsv|vrs|vsr|respiratory syncytial( virus)?",
    "ili": r"ili|iliconsultation\w*",
    "ari": r"ari|ariconsultation\w*|^are$",
    "sari": r"^sari$",
    "dengue": "dengue",
    "chikungunya": r"chik\w*",
    "zika": "zika",
    "malaria": "malaria|paludisme",
    "measles": "measles|rougeole|sarampion|sarampo|masern|morbillo",
    "rubella": "rubella|rubeole|roteln",
    "mumps": "mumps",
    "cholera": "cholera|colera|awd",
    "mpox": "mpox|monkeypox",
    "chickenpox": r"chicken ?pox|varicel\w*",
    "pertussis": "pertussis|whooping cough|coqueluche|keuchhusten",
    "ebola": "ebola|evd",
    "marburg": "marburg (virus|disease)",
    "lassa": "lassa( fever)?",
    "yellow fever": "yellow fever",
    "typhoid": "typhoid( fever)?",
    "diphtheria": "diphth?eri[ae]",
    "polio": r"polio\w*|afp",
    "meningitis": r"mening\w+",
    "pneumococcus": r"pneumoco\w+",
    "hepatitis": "hepatitis( [a-e])?",
    "tuberculosis": r"tubercul\w+",
    "norovirus": r"noro(virus)?",
    "rotavirus": r"rota(virus)",
    "adenovirus": r"adeno(virus)?",
    "rhinovirus": r"rhino(virus)?",
    "metapneumovirus": r"h?mpv|metapneumo\w*",
    "parainfluenza": r"parainfluenza|h?piv",
    "salmonella": r"salmonel\w+",
    "campylobacter": r"campylobact\w+",
    "shigella": r"shigel\w+|dysentery",
    "listeria": r"listeri\w+",
}
ANY_DISEASE = "|".join(DISEASES.values())
# Their admissions and visits are commonly added up, as the burden of a respiratory season.
RESPIRATORY_VIRUSES = frozenset({"covid-19", "influenza", "rsv"})
SEXES = r"[mfhwv]|(fe)?males?|(wo)?m[ae]n|hombres?|mujer(es)?|hommes?|femmes?|home|dona|vrouw"
SEXES += r"|mas[ck]ulino|fem[ei]nino|mannlich|weiblich|maschi|femmine|[男女]性?"
# Kinds of case, of which each case is one.
CATEGORIES = (
    r"travel\w*|household|healthcare|hcw|nosocomial|community|contacts?|linked|unlinked|import\w*"
    r"|local\w*|domestic|indigenous|overseas|abroad|workplace|(non ?)?sentinel|not ?defined"
    r"|mild|moderate|severe|critical|a?symptomatic|inpatients?|outpatients?|staff|students?"
    r"|residents?|child(ren)?|adults?|urban|rural"
    r"|schools?|(nursing|care) homes?|under investigation"
)
# These may overlap: influenza A holds H1N1, and the vaccinated hold the boosted.
SUBTYPES = (
    r"a? ?h \d+( n \d+)?( ?pdm ?\d*)?|^(inf |type |flu |influenza )?[ab]$|b ?(vic|yam)\w*"
    r"|(not ?|un)(sub)?typed|omicron|ba \d|xbb|jn \d|denv? \d|serogroup|(un)?vaccinated|boosted"
)
# Kinds of people, symptoms, and the endings of English words for conditions and events.
NO_PLACES = (
    r"white|black|hispanic|latin[oax]|asian|native|multiracial|pregnant|infants?|elderly|fever"
    r"|cough|rash|diarrh\w+|vomit\w*|pneumonia|respiratory|gastro\w*|asthma|calls|emergency"
    r"|\w{3,}(itis|osis|iasis|ness|tions|ments|ated|i[sz]ed|ged)"
    r"|headache|nausea|fatigue|jaundice|influenza like|outbreaks|injur\w+|overdoses?"
    r"|fiebre|febre|fievre|fieber|febbre|koorts|feber|tos|tosse|toux|husten|hoest|diarre\w+"
    r"|durchfall|erbrechen|neumonia|pneumonie|bronquiolitis|bronchiolite|exantema"
)
GROUP_NAMES = (
    r"race|ethnic\w*|exposure|transmission|category|status|group|type|setting|lineage|variant"
    r"|subtype|serotype|symptom|syndrome|severity|outcome|occupation|source|origin"
)
AGE_BAND = r"\d ?(-|\u2013|_|to|a) ?<?\d|\d ?(\+|_?plus)|([<>\u2264\u2265]=?|under|over) ?_?\d"
STOCK = (
    r"occup(anc|ied)|bezetting|belegung|prevalen|\bbeds\b|\bin (hospital|icu|intensive)|\bcensus\b"
    r"|\bhospital cases|patients hospitali|hospitali\w+ patients|\bon ventilat"
)
# Agencies use these for the people now in care, and for those newly admitted.
STOCK_OR_FLOW = (
    r"hospitali[sz](ed|es|ados|siert\w*)\b|^hosp$|\b(icu|uci|uti|inpatients?|ventilated)\b"
    r"|intensive care|ricoverati|ospedalizzati|internados|terapia intensiva|isolated|quarantined"
)
FLOW = r"\bnew(ly)?\b|admi[st]|nuov|nuev|nouve|\binc(id\w*)?\b|death|ingres|increase|visits"
LAGGING = r"onset|episode|specimen|sample|collect|diagnos|prelev|muestra|coleta|\btest(ed)?\b"


@lru_cache(maxsize=1 << 12)
def diseases(name: str) -> frozenset[str]:
    joined = spaced(name)
    if not _has(ANY_DISEASE, joined):
        return frozenset()
    return frozenset(key for key, pattern in DISEASES.items() if _has(pattern, joined))


def without_diseases(name: str) -> str:
    return " ".join(re.sub(rf"\b(?:{ANY_DISEASE})\b", " ", spaced(name)).split())


def is_sex(label: str) -> bool:
    return bool(re.fullmatch(SEXES, spaced(label)))


def is_age_band(label: str) -> bool:
    return bool(re.search(AGE_BAND, label.lower()))


def is_category(label: str) -> bool:
    return _has(CATEGORIES, spaced(label))


def is_subtype(label: str) -> bool:
    return _has(SUBTYPES, spaced(label))


def is_no_place(label: str) -> bool:
    """Whether a label is of a sort that is known, and is not a place."""
    tests = (is_age_band, is_category, is_subtype, diseases)
    is_named_sex = len(label) > 1 and is_sex(label)
    return is_named_sex or _has(NO_PLACES, spaced(label)) or any(test(label) for test in tests)


def names_groups(name: str) -> bool:
    return _has(GROUP_NAMES, spaced(name))


def is_stock(name: str) -> bool:
    """Whether a name stands for the people in some state, such as ill or in hospital."""
    is_state = meaning(name).has("active") or re.search(STOCK, spaced(name))
    return bool(is_state) and not is_flow(name)


def may_be_stock(name: str) -> bool:
    return bool(re.search(STOCK_OR_FLOW, spaced(name))) and not is_flow(name)


def is_flow(name: str) -> bool:
    return bool(re.search(FLOW, spaced(name)))


def is_lagging(date_name: str, value_name: str) -> bool:
    """Whether the events are dated by onset or specimen, as in newCasesBySpecimenDate."""
    name = meaning(date_name)
    is_onset = name.has("onset") and not (name.has("week") and name.has("start"))
    dated_by = " ".join([*words(date_name), spaced(value_name).partition(" by ")[2]])
    return is_onset or bool(re.search(LAGGING, dated_by))


def window_days(name: str) -> int | None:
    """The days that each value covers, by a name such as cases_7day or weekly_cases."""
    joined = spaced(name).replace("seven", "7").replace("biweekly", "14 days")
    unit = r"(?:[dtj]|days?|dav|dagen|tag\w*|jours|dias|giorni|日\w*)\b"
    if found := re.search(rf"\b(7|14|28|30) {unit}|\b(?:last|past|sum) (7|14|28|30)\b", joined):
        days = int(found[1] or found[2])
        # Deaths within 28 days of a test are counted once.
        return None if days > 14 and meaning(name).has("deaths") else days
    return 7 if re.search(r"weekly|(per|this|last) week|rolling|moving|週間", joined) else None


def _has(pattern: str, joined: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", joined))
