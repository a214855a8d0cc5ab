"""Runs the cases, each in a process of its own, so that one fault spoils no other."""

import json
import re
import shutil
from argparse import Namespace
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from h100_cases import CASES, TOOLS, Case
from h100_product import Product
from kernels import HERE, Failed
from table import Table

Result = dict[str, Any]

CONTROL = """name = "control"
compute = "Z[i] = X[i]"
types = {{ X = "f32", Z = "f32" }}
[launch]
target = "sm_90"
code = {code}
symbol = "control"
workgroup = [64]
grid = ["1"]
arguments = [{{ offset = 0, type = "ptr", value = "Z + {offset}" }}]
"""


def fault_of(case: Case, status: int | None, report: Result, errors: str) -> str:
    """Empty if the case went as it must."""
    if case.refusal:
        is_refused = status == 2 and case.refusal in errors
        return "" if is_refused else f"status {status}, without '{case.refusal}': {errors}"
    if status == 0 and report.get("ok"):
        return "the device is simulated" if report.get("device", {}).get("simulated") else ""
    if "check" not in report:
        return f"status {status}: {errors}"
    wrong = report["check"]
    return "; ".join([f"{wrong['mismatches']} of {wrong['elements']} wrong, first in "
                      f"{wrong['first_tensor']} at {wrong['first_index']}",
                      *(finding["message"] for finding in report["findings"][:2])])


def run_case(product: Product, case: Case, tool: str, runner: str, seconds: int) -> Result:
    """`tool` is one of compute-sanitizer's, or empty."""
    command = product.command("run", case.kernel, f"{case.flags} --runner={runner} --json")
    command += ["--set=cuda.time=false"] if runner == "cuda" else []
    log = product.folder() / "log"
    log.touch()
    if tool:
        command = ["compute-sanitizer", "--tool", tool, "--print-limit", "5",
                   "--log-file", str(log), *command]
    status, output, errors = product.execute(command, seconds)
    report = json.loads(output) if output.startswith("{") and output.endswith("}\n") else {}
    result = {"name": f"{tool} {case.name}".strip(),
              "group": f"{tool} {case.group}".strip(),
              "fault": fault_of(case, status, report, errors),
              **{key: report.get(key) for key in ("check", "resources", "device")}}
    if tool:
        result["log"] = text = log.read_text(errors="replace")
        if not re.search(r"SUMMARY: 0 (errors|hazards)", text):
            result["fault"] += " " + (text.replace("=========", "") or f"{tool} gave no summary")
    return result


def run_control(product: Product, tool: str, seconds: int) -> Result:
    """A tool that finds nothing in a faulty kernel is not watching."""
    file = product.folder() / "control.toml"
    offset = 2**36 if tool == "memcheck" else 0
    file.write_text(CONTROL.format(code=json.dumps(str(HERE / "h100_control.ptx")), offset=offset))
    case = Case("control", str(file), "--size i=64")
    result = run_case(replace(product, flags=""), case, tool, "cuda", seconds)
    is_found = re.search("Invalid __global__ write|Race reported", result["log"])
    result["fault"] = "" if is_found else f"it missed the planted fault: {result['fault']}"
    return result


def summary(results: list[Result]) -> Result:
    failed = [result for result in results if result["fault"]]
    for number, result in enumerate(failed):
        fault = " ".join(result["fault"].split())[:500 if number < 4 else 70]
        print(f"FAILED {result['name'][:140]}\n  {fault}")
    devices = {result["device"]["name"] for result in results if result["device"]}
    print(f"On {', '.join(devices) or 'no device'}")
    table, failures = Table(), Counter(result["group"] for result in failed)
    table.row("", "cases", "failed")
    for group, count in Counter(result["group"] for result in results).items():
        table.row(group, str(count), str(failures[group]))
    return {"ok": not failed, "cases": results}


def chosen(pattern: str, tool: str = "") -> list[Case]:
    return [case for case in CASES if re.search(pattern, case.name) and tool in ("", *case.tools)]


def check(product: Product, flags: Namespace) -> Result:
    if not (cases := chosen(flags.only)):
        raise Failed(f"no case matches '{flags.only}'")
    with ThreadPoolExecutor(flags.jobs) as pool:
        return summary(list(pool.map(
            lambda case: run_case(product, case, "", flags.runner, flags.timeout), cases)))


def sanitize(product: Product, flags: Namespace) -> Result:
    if not (runs := [(case, tool) for tool in TOOLS[::-1] for case in chosen(flags.only, tool)]):
        raise Failed(f"no case that is small enough matches '{flags.only}'")
    if not shutil.which("compute-sanitizer"):
        raise Failed("compute-sanitizer is not on the PATH")
    with ThreadPoolExecutor(flags.jobs) as pool:
        tasks = [pool.submit(run_control, product, tool, flags.timeout) for tool in TOOLS]
        tasks += [pool.submit(run_case, product, *run, "cuda", flags.timeout) for run in runs]
        return summary([task.result() for task in tasks])
