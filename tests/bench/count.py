"""How many talkers the command finds when it is not told."""

from pathlib import Path

import soundfile

from bench import Bench
from cases import Case, find_cases
from report import print_table

ONE_TALKER = "no-reference/mcwsj_8ch_one_talker.flac"


def count(bench: Bench, mix: Path) -> int:
    """Return the number of channels that the command writes."""
    output = bench.scratch / "output.wav"
    bench.product.command(mix, output)
    return int(soundfile.info(output).channels)


def judge(bench: Bench, name: str, cases: list[Case], goal: float) -> list[object]:
    """Hold a set of cases to a percentage of right counts, and return its row."""
    counts = [(case, count(bench, case.mix)) for case in cases]
    too_few = [f"{case.name} ({n} of {case.sources})" for case, n in counts if n < case.sources]
    too_many = [f"{case.name} ({n} for {case.sources})" for case, n in counts if n > case.sources]
    right = len(cases) - len(too_few) - len(too_many)
    bench.targets.check(f"Talkers counted, {name}, %", 100 * right / len(cases), "at least", goal)
    return [name, f"{right} of {len(cases)}", ", ".join(too_few), ", ".join(too_many)]


def talkers(bench: Bench) -> None:
    """The given cases, a real recording of one talker, and all of the generated cases."""
    rows = [judge(bench, "given", bench.given, 100)]
    for group in ("spare/tune", "spare/held", "tune", "held", "bleed"):
        rows.append(judge(bench, group, find_cases(bench.generated / group), 90))
    print_table("Talkers counted", ["Cases", "Right", "Too few", "Too many"], rows)
    found = count(bench, bench.data / ONE_TALKER)
    bench.targets.check("Talkers counted for one on 8 microphones", found, "at most", 1)
