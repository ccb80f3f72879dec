"""python -m training CORPUS: fits the classifier and writes the weights that ship."""

import argparse
from pathlib import Path

from training.corpus import read_corpus
from training.fit import fit, read_written
from vetmark._rules.text.classifier import WEIGHTS_FILE

WEIGHTS = Path(__file__).parent.parent / "src/vetmark/_rules/text" / WEIGHTS_FILE


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description="Fits the sentence classifier.")
    parser.add_argument("corpus", type=Path, help="a folder of labelled tool lists; see docs/poisoning.md")
    cases = read_corpus(parser.parse_args().corpus)
    classifier = fit(cases, read_written(cases))
    WEIGHTS.write_text(classifier.as_text(), encoding="utf-8", newline="\n")
    print(f"{len(classifier.weights)} weights written to {WEIGHTS}")


main()
