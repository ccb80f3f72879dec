"""python -m benchmarks.poisoning CORPUS [--honest FILE]... [--documents FILE]...: accuracy on text not fitted on.

Each fit leaves out a third of the honest servers and documents, and whole poisoned sources with their look-alikes.
Unless --encoder is given, the encoder is the shipped one, which has seen every source. So a second table shows the same
fits without it.
"""

import gc
import math
from collections import Counter, defaultdict

from training.corpus import Case, cases_from_arguments
from training.fit import fit
from training.samples import Material
from vetmark._rules.text.assessment import assess

FOLDS = 3
SHIFTS = (-0.6, -0.4, -0.2, 0.0, 0.2, 0.4, 0.6)


def measure(cases: list[Case], material: Material, tunes_the_encoder: bool) -> None:
    sizes = Counter(case.source for case in cases if case.file == "poisoned")
    fold_of_source = {source: min(rank, FOLDS - 1) for rank, (source, _) in enumerate(sizes.most_common())}
    folds = [(fold_of_source.get(case.source, case.fold(FOLDS)), case) for case in cases]
    tables: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for left_out in range(FOLDS):
        fitted = fit([case for fold, case in folds if fold != left_out], material, tunes_the_encoder)
        for case in (case for fold, case in folds if fold == left_out):
            classifier = fitted.documents if case.file == "documents" else fitted.descriptions
            is_flagged = case.flagged_by_structure and case.file != "documents"
            without = classifier._replace(reading=lambda *_: None)
            for title, each in (("Flagged at threshold", classifier), ("Without the encoder", without)):
                score = math.inf if is_flagged else assess(case.statements, each, case.length).score
                tables[title][case.file].append(score)
                tables[title][f"{case.file}, {case.source}"].append(score)
    for title, scores in tables.items():
        show(title, scores)


def show(title: str, scores: dict[str, list[float]]) -> None:
    thresholds = (f"{shift:+g}" if shift else "as shipped" for shift in SHIFTS)
    print(f"{title:30}{'tools':>6}" + "".join(f"{each:>16}" for each in thresholds))
    for label, found in sorted(scores.items()):
        counts = [sum(score >= shift for score in found) for shift in SHIFTS]
        print(f"{label:30}{len(found):6}" + "".join(f"{f'{count} {count / len(found):.2%}':>16}" for count in counts))


if __name__ == "__main__":
    gc.disable()  # millions of small objects, and no cycles
    corpus, tunes = cases_from_arguments(__doc__)
    measure(corpus, Material(corpus), tunes)
