"""Every program that was written against a release keeps working."""

import sys

import pytest
from conftest import ROOT, missing
from interface import breaks, documents, flags, headers, package, read_record


def check(part, current):
    released = read_record(part)
    assert len(released) > 50
    assert breaks(released, current) == []


def test_the_headers():
    check("headers", headers.describe(ROOT / "include", headers.CORE))


def test_the_interop_headers(build):
    try:
        check("interop-headers", headers.describe_interop(ROOT / "include", build))
    except headers.MissingHeaderError as error:
        missing(f"a vendor's header is not installed: {error}")


def test_the_package():
    check("python", package.describe())


def test_the_flags(build):
    check("flags", flags.describe(build))


@pytest.mark.usefixtures("nvrtcs")
def test_the_json_fields(build, tmp_path):
    check("json", documents.describe(build, tmp_path))


# The rest shows that those tests can fail, and that an addition does not make them.


def verdicts(describe, text, changes):
    released = describe(text)
    assert all(old in text for old, _ in changes)
    return {new: bool(breaks(released, describe(text.replace(old, new)))) for old, new in changes}


def check_changes(describe, text, breaking, harmless):
    assert verdicts(describe, text, breaking) == {new: True for _, new in breaking}
    assert verdicts(describe, text, harmless) == {new: False for _, new in harmless}


def test_a_change_to_a_header_is_judged(tmp_path):
    (tmp_path / "stoker").mkdir()

    def describe(text):
        (tmp_path / "stoker/stoker.hpp").write_text(text)
        return headers.describe(tmp_path, headers.CORE)

    text = """namespace stoker {
    enum class Kind { a, b };
    struct Options { int size = 1; bool timed = false; };
    template <class T, int N = 4> class Queue {
     public:
      Queue(int device);
      int run(int items, int group = 8) const;
      virtual void finish() = 0;
     private:
      int state;
    };
    namespace detail { void helper(); }
    }"""
    breaking = [
        ("a, b", "b, a"),
        ("int size = 1;", "int added; int size = 1;"),
        ("size = 1", "size = 2"),
        ("false; }", "false; Options(); }"),
        ("N = 4", "N"),
        ("Queue(int", "explicit Queue(int"),
        ("int run(", "int renamed("),
        ("int run(", "long run("),
        ("int items", "char items"),
        ("group = 8", "group"),
        ("group = 8", "group = 16"),
        ("8) const", "8)"),
        ("public:", "protected:"),
        ("= 0;", "= 0; virtual void more() = 0;"),
        ("= 0;", "= 0; Queue(const Queue&) = delete;"),
    ]
    harmless = [
        ("a, b", "a, b, c"),
        ("false;", "false; int last = 0;"),
        ("group = 8", "group = 8, bool more = false"),
        ("int items", "int count = 1"),
        ("int state;", "long other;"),
        ("void helper();", "int other();"),
        ("= 0;", "= 0; int run(float) const;"),
    ]
    check_changes(describe, text, breaking, harmless)


def test_a_change_to_the_package_is_judged(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def describe(text):
        (tmp_path / "stoker_sample.py").write_text(text)
        try:
            return package.describe(["stoker_sample"])
        finally:
            del sys.modules["stoker_sample"]

    text = """class Model(ValueError):
    def fit(self, data, rounds=10, *, seed=0):
        self.score = self._own = 1
"""
    breaking = [
        ("(ValueError)", "(KeyError)"),
        ("def fit", "def train"),
        ("data,", "table,"),
        ("data, rounds=10", "data, more=1, rounds=10"),
        ("rounds=10", "rounds=100"),
        ("rounds=10, *", "*, rounds=10"),
        ("seed=0", "seed=0, device"),
        ("self.score = ", "score = "),
    ]
    harmless = [
        ("rounds=10,", "rounds=10, more=None,"),
        ("data,", "data=None,"),
        ("*, seed", "seed"),
        ("self._own", "self.added"),
    ]
    check_changes(describe, text, breaking, harmless)


def test_a_change_to_a_flag_is_judged(stoker):
    text = stoker("tune", "--help").stdout
    breaking = [
        ("--fresh ", "--again "),
        ("strict,fast}", "strict}"),
        ("100", "200"),
        ("--csv FILE         ", "--csv FILE REQUIRED"),
        ("--svg FILE", "--svg     "),
        ("-I DIR ...", "-I DIR    "),
    ]
    harmless = [
        ("--fresh        ", "--fresh,--again"),
        ("strict,fast}", "strict,fast,exact}"),
        ("Plot the search", "Draw it"),
    ]
    check_changes(lambda it: set(flags.describe_help("tune", it)), text, breaking, harmless)


@pytest.mark.parametrize(
    ("now", "is_break"),
    [
        ({"rows": [{"size": 2.5, "unit": "B"}], "name": ""}, False),
        ({"rows": [{"bytes": 1}]}, True),
        ({"rows": [{"size": "1"}]}, True),
        ({"rows": {"size": 1}}, True),
    ],
)
def test_a_change_to_a_field_is_judged(now, is_break):
    released = set(documents.fields({"rows": [{"size": 1}]}))
    assert bool(breaks(released, set(documents.fields(now)))) == is_break
