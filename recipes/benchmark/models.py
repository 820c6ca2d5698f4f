"""Each model's error rate, speed and peak memory on some test sets, from `asr evaluate`."""

import argparse
import json
import tempfile
from pathlib import Path

from processes import ASR, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test_sets", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", default=["auto"])
    parser.add_argument("--exact", action="store_true")
    arguments = parser.parse_args()

    print("| Model | Test set | WER | CER | Errors | Words | Seconds | Peak GB |", flush=True)
    for model in arguments.models:
        for path in arguments.test_sets:
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder, "result.json")
                flags = ["--model", model, "--json", output, *["--exact"] * arguments.exact]
                seconds, gigabytes, _ = run([*ASR, "evaluate", path.resolve(), *flags])
                result = json.loads(output.read_bytes())
            rates = f"{result['wer']:.2%} | {result['cer']:.2%}"
            errors = sum(result[kind] for kind in ("substitutions", "deletions", "insertions"))
            counts = f"{errors} | {result['reference_words']}"
            figures = f"{rates} | {counts} | {seconds:.1f} | {gigabytes:.2f}"
            print(f"| {result['model']} | {path.name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
