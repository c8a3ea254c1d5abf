"""Reading what `doctor` printed."""

import re


def findings(outcome):
    """{id: state}"""
    return {
        name: state
        for state, name in re.findall(r"^  (\w+) +\w+(?: monitors)?: ([\w-]+)$", outcome.out + outcome.err, re.M)
    }


def verdicts(outcome):
    """{signal id: state}"""
    under_faults = re.findall(r"^  FAULT.*\n.*\n.*\n +Affects: ([^:]*?)\.\n\n", outcome.out, re.M)
    in_tables = {signal: state for state, signal in re.findall(r"^  (\w+) +(\w+\.[\w.]+)  ", outcome.out, re.M)}
    return in_tables | dict.fromkeys(re.findall(r"[\w.]+", " ".join(under_faults)), "FAULT")


def signals_in(state, outcome):
    return {signal for signal, found in verdicts(outcome).items() if found == state}
