#!/usr/bin/env python3
"""Score the peers on every case in the given folders, and keep the scores as peers.json.

Runs that are already there are not repeated. A peer that fails scores nothing.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

import peers
from cases import Case, Scorer, find_cases
from signals import read


def run_peer(peer: peers.Peer, case: Case, scorer: Scorer) -> dict[str, Any]:
    """Return one peer's scores and CPU time, or its error."""
    mix, rate = read(case.mix)
    start = time.process_time()
    try:
        with np.errstate(all="ignore"):
            output = peer(mix, rate, case.sources)
    except np.linalg.LinAlgError as error:
        return {"error": str(error)}
    seconds = round(time.process_time() - start, 2)
    if not np.isfinite(output).all():
        return {"error": "the output is not finite"}
    scores = scorer.improvement(case, output)
    return {"sdri": scores["sdri"], "si_sdri": scores["si_sdri"], "cpu_seconds": seconds}


def unpromising(name: str, runs: dict[str, Any]) -> bool:
    """Tell whether a run has the shortest or longest window, whichever served AuxIVA worse."""
    ends = peers.POINTS[0], peers.POINTS[-1]
    scores = [runs.get(f"AuxIVA {points}", {}).get("sdri") for points in ends]
    return None not in scores and name.endswith(f" {ends[int(np.argmin(scores))]}")


def complete(path: Path, case: Case, scorer: Scorer, quick: bool) -> None:
    """Add the runs that the file at `path` lacks, and name the best."""
    runs = json.loads(path.read_text())["runs"] if path.exists() else {}
    entrants = peers.IN_ROOM if case.in_room else peers.WITHOUT_DELAY
    for name, peer in entrants.items():
        if name not in runs and not (quick and unpromising(name, runs)):
            runs[name] = run_peer(peer, case, scorer)
    scored = [(run["sdri"], name) for name, run in runs.items() if "sdri" in run]
    best, best_name = max(scored, default=(None, None))
    skipped = [name for name in entrants if name not in runs]
    scores = {"best": best, "best_name": best_name, "skipped": skipped, "runs": runs}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(scores, indent=1) + "\n")
    print(case.folder, best, best_name, flush=True)


def main() -> None:
    """Parse the command line and fill in what is missing."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scorer", type=Path, help="path of score_separation.py")
    parser.add_argument("folders", type=Path, nargs="+", help="folders of cases")
    parser.add_argument("--into", type=Path, help="write INTO/CASE/peers.json, not beside the case")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="skip ILRMA and FastMNMF2 at the extreme window that served AuxIVA worse",
    )
    options = parser.parse_args()
    scorer = Scorer(options.scorer)
    for folder in options.folders:
        for case in find_cases(folder):
            path = (options.into or folder) / case.name / "peers.json"
            complete(path, case, scorer, options.quick)


if __name__ == "__main__":
    main()
