"""Other ways to say common findings, for networks that do not list them. A network's own names always come first.

The lists are model-written. A finding gets a line's phrases if one of its names is among them.
"""

from typing import NamedTuple

from differentia.vocabulary._names import as_words
from differentia_store.network import Variable

# Each line has phrases that mean the same. After "<" come narrower ones: they affirm the finding, but to deny one
# does not deny it. After "!" come opposites: to affirm one denies the finding.
_LINES = """
    fever, pyrexia, febrile, pyrexial, feverish ! afebrile, apyrexial, apyrexic
    breathlessness, shortness of breath, short of breath, dyspnoea, dyspnea, sob, out of breath, dib < soboe, sobar
    fatigue, tiredness < tatt, no energy, lacking energy, low energy, exhausted
    malaise, feeling unwell, generally unwell, feels unwell, felt unwell
    loss of appetite, poor appetite, reduced appetite, decreased appetite < no appetite, off food, appetite down
        ! normal appetite, good appetite, appetite normal, appetite good, appetite maintained, appetite ok,
        appetite fine
    weight loss, lost weight, wt loss ! weight stable, stable weight, weight steady
    loss of smell, anosmia < no sense of smell, lost sense of smell, cannot smell, can't smell, unable to smell
    loss of taste, ageusia < no sense of taste, lost sense of taste, cannot taste, can't taste, unable to taste
    abdominal pain < suprapubic pain, epigastric pain, llq pain, rlq pain, luq pain, ruq pain, lif pain, rif pain,
        periumbilical pain, abdominal cramps, stomach pain, stomach cramps
    loss of consciousness, lost consciousness, loc
    diarrhoea, diarrhea < watery stool
    vomiting, vomits, threw up
    vomiting blood, haematemesis, hematemesis, threw up blood, throwing up blood
    sweating, sweats
    urinary frequency, frequent urination, pollakiuria
    poor concentration, difficulty concentrating, hard to concentrate, unable to concentrate, difficulty focusing
    sneezing, sneezes
    nausea, nauseous, nauseated
    visual disturbance, visual symptoms, visual sx, vision problems, change in vision < double vision
    joint pain, arthralgia < knee pain, elbow pain, wrist pain, ankle pain, hip pain
    joint swelling, swollen joint < knee swelling, elbow swelling, wrist swelling
    dizziness < lightheaded, light-headed, lightheadedness
    palpitations, palps
    sore throat, throat is sore
    runny nose, running nose
    insomnia < cannot sleep, can't sleep, unable to sleep, trouble sleeping
    hypotonia, low tone, decreased tone
    hooded eyelid, hooded eyes, hooding
    upslanted palpebral fissure, upslant
    downslanted palpebral fissures, downslant
    squared superior portion of helix, squared helix, squared off helix, squared off ear
    prominent fingertip pads, fetal finger pads, fetal fingerpads, fetal pads
    redundant neck skin, excess nuchal skin, extra nuchal skin
    smooth philtrum, poorly defined philtrum
    midface retrusion, depressed midface
    2-3 toe syndactyly, 2-3 syndactyly
"""


class Paraphrases(NamedTuple):
    alike: list[str]
    narrower: list[str]
    opposite: list[str]


def _split(phrases: str) -> list[str]:
    return [phrase.strip() for phrase in phrases.split(",") if phrase]


def _parse(line: str) -> Paraphrases:
    line, _, opposite = line.partition("!")
    alike, _, narrower = line.partition("<")
    return Paraphrases(_split(alike), _split(narrower), _split(opposite))


_PARSED = [_parse(line) for line in _LINES.replace("\n        ", " ").strip().splitlines()]
_BY_PHRASE = {phrase: paraphrases for paraphrases in _PARSED for phrase in paraphrases.alike}
_BY_OPPOSITE = {phrase: paraphrases for paraphrases in _PARSED for phrase in paraphrases.opposite}


def opposite_of(phrase: str) -> str:
    """Return the "fever" that "afebrile" denies, or nothing."""
    return _BY_OPPOSITE[phrase].alike[0] if phrase in _BY_OPPOSITE else ""


def paraphrases_of(finding: Variable) -> Paraphrases | None:
    """Return the other ways to say the finding, if there are any."""
    for name in (finding.name, *finding.synonyms):
        if paraphrases := _BY_PHRASE.get(as_words(name)):
            return paraphrases
    return None
