"""tools/cached-tidy remembers a pass for exactly as long as nothing that it rests on changes."""

import json
import shutil

import pytest

pytestmark = pytest.mark.skipif(
    not shutil.which("clang-tidy-22"), reason="clang-tidy-22 is absent; tools/lint installs it")

CONFIGURATION = "{Checks: '-*,%s', WarningsAsErrors: '*', HeaderFilterRegex: '.*'}"
FINDING = "int* const pointer = 0;\n"
SOURCE = f'#include "base/outer.h"\ntypedef int Count;\n#ifdef FAULTY\n{FINDING}#endif\n'


def write_database(project, flags=""):
    project.write("build/compile_commands.json", json.dumps([{
        "directory": str(project.root / "build"),
        "command": f"ccache c++ -I../lib {flags} -o unit.o -c ../lib/wire/unit.cc",
        "file": "../lib/wire/unit.cc",
    }]))


def tidy(project, file="lib/wire/unit.cc"):
    return project.run("cached-tidy", "--build", "build", file)


@pytest.fixture(autouse=True)
def clean_sources(project):
    project.write(".clang-tidy", CONFIGURATION % "modernize-use-nullptr")
    project.write("lib/base/inner.h")
    project.write("lib/base/outer.h", '#include "base/inner.h"\n')
    project.write("lib/wire/unit.cc", SOURCE)
    write_database(project)


def test_a_file_that_passed_is_not_checked_again(project):
    assert "1 checked, 0 remembered, 0 with findings" in tidy(project).stdout
    assert "0 checked, 1 remembered, 0 with findings" in tidy(project).stdout


CHANGES = {
    "source": lambda project: project.write("lib/wire/unit.cc", FINDING),
    "indirect header": lambda project: project.write("lib/base/inner.h", FINDING),
    "flags": lambda project: write_database(project, "-DFAULTY"),
    "configuration": lambda project: project.write(".clang-tidy", CONFIGURATION % "modernize-*"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_any_input_brings_out_the_new_finding(project, change):
    assert tidy(project).returncode == 0
    CHANGES[change](project)
    result = tidy(project)
    assert result.returncode == 1
    assert "[modernize-" in result.stdout


def test_a_failure_is_not_remembered(project):
    write_database(project, "-DFAULTY")
    assert [tidy(project).returncode, tidy(project).returncode] == [1, 1]


def test_a_header_is_checked_through_a_source_that_includes_it(project):
    project.write("lib/base/inner.h", FINDING)
    result = tidy(project, "lib/base/inner.h")
    assert result.returncode == 1
    assert "inner.h:1:" in result.stdout


def test_a_file_outside_the_build_does_not_pass_unseen(project):
    project.write("lib/wire/forgotten.cc")
    result = tidy(project, "lib/wire/forgotten.cc")
    assert result.returncode == 1
    assert "nothing in the build compiles or includes" in result.stdout
