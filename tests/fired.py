"""A pytest plugin: a code is fired only by a test that expects it, and to whose file the product gave it.

test_codes.py wants a test that expects each code of the manual. This fails the run if all such tests ran
and passed without the product giving it.
"""

import ast
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from benchmarks.common import ROOT
from refpipe.core.caution import Caution

# A code as a document holds it, or as the terminal prints it.
GIVEN = re.compile(r'(?:"code": "|(?:warning|note): .*\()([a-z-]+)')


def codes_in_manual():
    """The first column of each table of codes, and whatever else the program gives that the manual names."""
    manual = "\n".join(path.read_text("utf-8") for path in ROOT.glob("docs/*.md"))
    tables = "".join(re.findall(r"^\| Code \|.*\n((?:\|.*\n)+)", manual, re.MULTILINE))
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("refpipe/**/*.py"))
    given = re.findall(r'(?:Caution|Check)\(\s*"([a-z-]+)"', source)
    return {*re.findall(r"^\| `([a-z-]+)`", tables, re.MULTILINE), *(c for c in given if f"`{c}`" in manual)}


def _expected_texts(node):
    """Yield the strings under a node, but for those that it only denies."""
    is_not = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    is_unequal = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.NotIn | ast.NotEq)
    if isinstance(node, ast.Constant):
        yield node.value
    elif not (is_not or is_unequal):
        for child in ast.iter_child_nodes(node):
            yield from _expected_texts(child)


def expected_by_tests(root):
    """Return the tests under a folder that assert, look up or take as a parameter each string."""
    expected = defaultdict(set)
    for path in root.glob("tests/**/test_*.py"):
        for test in ast.parse(path.read_text("utf-8")).body:
            if isinstance(test, ast.FunctionDef) and test.name.startswith("test"):
                asserts = (node for node in ast.walk(test) if isinstance(node, ast.Assert))
                for claim in (*test.decorator_list, *asserts):
                    for text in _expected_texts(claim):
                        expected[text].add((path.relative_to(root).as_posix(), test.name))
    return expected


def _listen(patch, heard):
    """Note each code that the product makes here, or that comes from another of its processes."""
    make, decode, communicate = Caution.__init__, json.JSONDecoder.decode, subprocess.Popen.communicate
    others = {}  # those that the product did not make

    def made(self, *values, **named):
        make(self, *values, **named)
        if Path(sys._getframe(1).f_code.co_filename).is_relative_to(ROOT / "refpipe"):
            heard.add(self.code)
        else:
            others[id(self)] = self

    def read(self, name):
        """One that is a constant was made long before any test."""
        value = object.__getattribute__(self, name)
        if name == "code" and id(self) not in others:
            heard.add(value)
        return value

    def unpickled(self, state):
        vars(self).update(state)
        heard.add(self.code)

    def decoded(self, text, *more, **options):
        heard.update(GIVEN.findall(text))
        return decode(self, text, *more, **options)

    def communicated(self, *values, **named):
        streams = communicate(self, *values, **named)
        for stream in filter(None, streams):
            heard.update(GIVEN.findall(stream if isinstance(stream, str) else stream.decode("latin-1")))
        return streams

    patch.setattr(Caution, "__init__", made)
    patch.setattr(Caution, "__getattribute__", read)
    patch.setattr(Caution, "__setstate__", unpickled, raising=False)
    patch.setattr(json.JSONDecoder, "decode", decoded)
    patch.setattr(subprocess.Popen, "communicate", communicated)


class Fired:
    def __init__(self):
        self.heard, self.given = set(), defaultdict(set)
        self.passed, self.unfinished = set(), set()
        self.unfired = []

    @staticmethod
    def _test(nodeid):
        return tuple(nodeid.partition("[")[0].split("::"))

    def pytest_sessionstart(self):
        _listen(pytest.MonkeyPatch(), self.heard)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self):
        report = yield
        report.codes = sorted(self.heard)  # a report reaches the controller from any worker
        self.heard.clear()
        return report

    def pytest_runtest_logreport(self, report):
        test = self._test(report.nodeid)
        self.given[test[0]].update(getattr(report, "codes", ()))
        if not report.passed:
            self.unfinished.add(test)
        elif report.when == "call":
            self.passed.add(test)

    def pytest_sessionfinish(self, session):
        config = session.config
        some_parameters = config.option.keyword or any("[" in argument for argument in config.args)
        if some_parameters or hasattr(config, "workerinput") or session.exitstatus:
            return
        expected, finished = expected_by_tests(config.rootpath), self.passed - self.unfinished
        for code in sorted(codes_in_manual() & expected.keys()):
            if expected[code] <= finished and not any(code in self.given[file] for file, _ in expected[code]):
                self.unfired.append(code)
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if self.unfired:
            message = f"FAILED: tests expect these codes, but the product never gave them: {self.unfired}"
            terminalreporter.write_line(message, red=True)


def pytest_configure(config):
    config.pluginmanager.register(Fired())
