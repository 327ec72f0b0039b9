"""What each table measures, for a reader who has not read the papers."""

from phonvis.report.probe_tables import Probed

# By the start of a table's title.
SCORES = {
    "Retrieval": "Each query ranks the items of a gallery. R@k, recall at k, is the share of queries whose "
    "own item is among the first k.",
    "Word discovery": "Each phone is given one of its row's concepts, or NULL for none, and is checked "
    "against its gold label. F combines recall and precision. All NULL and random are baselines.",
    "Segmentation": "The words found, against the corpus's own. A token is right if both its ends are, and a "
    "type if it is a true word anywhere. F combines precision and recall. A row is scored if it has word "
    "boundaries that the model was not given.",
}
SCORES["Discovery"] = SCORES["Word discovery"]

# By a probe's title.
PROBES = {
    "Word boundaries": "A probe of form: can a linear classifier tell from a layer's states where one word "
    "gives way to the next?",
    "Shared substrings": "A probe of form: where do an utterance and its nearest neighbour in a layer share "
    "their phones? The mean position counts back from the end, so a longer memory gives a higher one.",
    "Phones of frames": "A probe of form: can a linear classifier tell from a layer's state which phone is "
    "being said?",
}
SIMILARITY = "Word similarity"
RATINGS = (
    "A probe of meaning: are words that are rated as alike close together in a layer? The higher ρ, the "
    "rank correlation, the more meaning it holds."
)
EDIT_DISTANCE = (
    "Edit distance probes form: the further ρ is below zero, the closer a layer keeps words that sound alike."
)

# By the start of a system's key, or of a measure's.
CONTROLS = {
    "untrained/": "Untrained is the same model with its first weights: what it scores was not learned.",
    "frozen_layer": "A frozen layer is one of the pretrained speech encoder's, whose frames the model reads.",
    "majority": "Majority always gives the commonest answer.",
    "ngram_": "An n-gram is the same classifier on the last n phones alone.",
    "form_alone": "Form alone uses only how alike two words sound.",
    "random_neighbour": "A random neighbour is any other utterance.",
    "control_accuracy": "Control accuracy is the same classifier's on random labels, one for each pair of a "
    "phone and the one before it.",
    "selectivity": "Selectivity is accuracy minus control accuracy (Hewitt and Liang 2019). Near 0, a layer "
    "holds boundaries no better than any other fact about the last two phones.",
}


def of_scores(title: str) -> list[str]:
    return [text for start, text in SCORES.items() if title.startswith(start)]


def of_probe(probed: Probed) -> list[str]:
    """What it asks, and then those controls that its table has."""
    systems, measures = probed.layout()
    asks = [text for title, text in PROBES.items() if probed.title.endswith(title)]
    if probed.title.endswith(SIMILARITY):
        parts = (("human", RATINGS), ("edit_distance", EDIT_DISTANCE))
        asks = [text for start, text in parts if any(measure.startswith(start) for measure in measures)]
    keys = [*systems, *measures]
    controls = [text for start, text in CONTROLS.items() if any(key.startswith(start) for key in keys)]
    return [" ".join(sentences) for sentences in (asks, controls) if sentences]
