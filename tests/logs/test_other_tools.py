"""Forms of output that real tools were seen to print, compared as other runs show them."""

import pytest

from gatekeeper.gate.findings import Kind, Progress
from gatekeeper.logs import limits
from tests.logs.logs import explained, failed_step, read

# Each failure has a NAME and a wrong VALUE. Its LINE and the TOTAL of checks are beside the point.
FORMS = {
    "an error's indented details": "Error: no such variable\n  in NAME, line LINE\n  it is VALUE\n",
    "an error in a box": (
        "│ Error: No such variable\n│\n│   on NAME.tf line LINE, in output:\n│   LINE: a = VALUE\n"
    ),
    "quoted source": "Error: No variable.\nLINE │ a: $bVALUE;\n  NAME.scss LINE:8  root\n",
    "a verdict and its reason": "NAME ... fail\n    it is VALUE\n",
    "a diff": "--- want\t2026-03-01 10:00:01\n+++ NAME.out\n@@ -LINE +LINE @@\n-3\n+VALUE\n",
    "ShellCheck": "In NAME line LINE:\necho $1\n     ^-- SC20VALUE (info): Quote this.\n",
    "Bandit": ">> Issue: [B3VALUE:blacklist] Eval - avoid it.\n   Location: NAME.py:LINE:0\n",
    "esbuild": '✘ [ERROR] Could not resolve "./aVALUE"\n\n    NAME.js:LINE:7:\n',
    "MkDocs": "WARNING -  'NAME.md' links to aVALUE.md\nAborted with 1 warnings in strict mode!\n",
    "yamllint's annotations": "##[group]NAME.yml\n##[error]LINE:5 [colons] VALUE spaces\n",
    "LaTeX": "! Undefined control sequence.\nl.LINE NAME \\aVALUE\n",
    "busted": "Failure -> spec/sum.lua @ LINE\nsum NAME\nspec/sum.lua:LINE: it is VALUE\n",
    "EUnit": "  sum: NAME_test...*failed*\n**error:{assertEqual,[{line,LINE},\n  {value,VALUE}]}\n",
    "Ansible": 'TASK [NAME] ****\nfatal: [web]: FAILED! => {\n    "msg": "it is VALUE"\n}\n',
    "prove": (
        "#   Failed test 'NAME'\n#   at t/sum.t line LINE.\n#          got: 'VALUE'\n"
        "# Looks like you failed 1 test of TOTAL.\n  Failed test:  LINE\n"
    ),
    "a Perl subtest": (
        "    #   Failed test at t/sum.t line LINE.\n    #     $got->[1] = 'VALUE'\n"
        "#   Failed test 'NAME'\n#   at t/sum.t line LINE.\n"
    ),
    "a Perl test that dies": (
        "no VALUE at lib/NAME.pm line LINE.\nt/NAME.t (Wstat: 512 Tests: TOTAL Failed: 0)\n"
    ),
    "Boost.Test": 'unknown location(0): fatal error: in "NAME": std::runtime_error: no VALUE\n',
    "lit": (
        f"FAIL: App :: NAME.ll (LINE of TOTAL)\n{'*' * 20} TEST 'App :: NAME.ll' FAILED\n"
        f"sum = VALUE\n{'*' * 20}\n"
    ),
    "Bazel": (
        f"FAIL: //:NAME (see /out/LINE/test.log)\n{'=' * 20} Test output for //:NAME:\n"
        f"sum = VALUE\n{'=' * 80}\n//:NAME     FAILED in 0.2s\n"
    ),
    "Automake": "FAIL: NAME.sh\n=======\nsum = VALUE\nFAIL NAME.sh (exit status: 1)\n",
    "Meson": (
        "LINE/TOTAL NAME FAIL  0.01s  exit status 1\n>>> MALLOC_PERTURB_=LINE ./NAME\n"
        "――――― ✀ ―――――\nsum = VALUE\n――――――――――――\n"
    ),
}


def output(form, name="adds", value=41, line=6, total=7):
    text = FORMS[form].replace("NAME", name).replace("VALUE", str(value))
    return text.replace("LINE", str(line)).replace("TOTAL", str(total))


@pytest.mark.parametrize("form", FORMS)
def test_the_same_failure_further_down_is_known(form):
    moved = failed_step(output(form, line=19, total=23), day=2)
    assert explained(moved, by=failed_step(output(form)))
    assert read(moved).partial is None


@pytest.mark.parametrize("form", FORMS)
def test_another_error_is_new(form):
    assert not explained(failed_step(output(form, value=43)), by=failed_step(output(form)))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("names", [("rounds", "adds"), ("adds", "rounds")])
def test_the_same_error_elsewhere_is_new(form, names):
    both = "".join(output(form, name) for name in names)
    assert not explained(failed_step(both), by=failed_step(output(form)))


def test_a_value_at_the_end_of_the_output_counts_but_an_amount_does_not():
    ending = "compared {} files\nthe sum is {}\n"
    assert explained(ending.format(7, 41), by=ending.format(9, 41))
    assert not explained(ending.format(7, 43), by=ending.format(7, 41))


@pytest.mark.parametrize(
    "summary",
    [
        "{failed} out of {total} checks failed",
        "FAILED: Checks: {total} Tried: {total} Failures: {failed}",
        "Error: {failed} failed ({total}%), {total} steps passed",
        "Scanned {total} files, found {failed} errors in 1 file",
        "sums:\tTotal\t{total}\tFailed\t{failed}",
    ],
)
def test_of_a_summary_only_the_failures_count(summary):
    known = summary.format(failed=1, total=7)
    assert explained(summary.format(failed=1, total=9), by=known)
    assert not explained(summary.format(failed=2, total=7), by=known)


@pytest.mark.parametrize(
    "line",
    [
        "  [OK]   sum   0   reports an error.",
        "  fails on invalid input: OK (0.01s)",
        "Reports an error        | PASS |",
        '  run "invalid input"... pass',
        "  Scenario: Reporting an error # features/sum.feature:5",
        "TASK [Fail on invalid input] ******",
        "  * test reports an error (0.01ms) [L#3]",
        "No syntax errors detected in sum.php",
        "Expected Fail:      0",
    ],
)
def test_what_passing_checks_print_does_not_count(line):
    known = "sum.c:1:1: error: no total\n"
    assert explained(f"{line}\n{known}", by=known)


@pytest.mark.parametrize(
    "rest",
    [
        ">>> MALLOC_PERTURB_=7 ./sums\n",
        "Summary of Failures:\n",
        "Failing programs:\n",
        "Error: 1 test failed out of 3\n",
    ],
)
def test_neither_a_count_nor_a_heading_is_a_programs_error(rest):
    log = failed_step(f"1/3 sums   FAIL   0.02s   exit status 1\n{rest}")
    assert read(log).partial == limits.NAMES_ONLY


def test_a_summary_without_its_failed_tests_explains_nothing():
    def log(seconds):
        return f"ran for {seconds} s\nTotal tests run: 3, Failures: 1, Skips: 0\n"

    assert not explained(log(1), by=log(2))


def test_perls_test_numbers_count_where_the_tests_have_no_names():
    log = "t/sum.t (Wstat: 256 Tests: 9 Failed: 1)\n  Failed test:  {}\nResult: FAIL\n"
    assert not explained(log.format(2), by=log.format(3))


@pytest.mark.parametrize(
    ("rest", "progress"), [("ok 3 rounds\n", Progress.FINISHED), ("", Progress.STOPPED_EARLY)]
)
def test_tap_has_finished_once_it_has_kept_to_its_plan(rest, progress):
    assert read(failed_step(f"1..3\nok 1 keeps\nnot ok 2 adds\n{rest}")).progress is progress


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ('ci.yml:6:23: undefined variable "total" [expression]', Kind.LINT),
        ("sum.cc:1:  Line ends in whitespace.  [whitespace/end_of_line] [4]", Kind.LINT),
        ("sum.sh:2:6: note: Double quote this. [SC2086]", Kind.LINT),
        ("sum.nim:2:6: cannot convert the argument (total)", Kind.UNKNOWN),
    ],
)
def test_a_linter_is_known_by_the_name_of_its_rule(line, kind):
    assert [finding.kind for finding in read(failed_step(line)).causes] == [kind]


def test_the_same_words_under_another_heading_are_new():
    def log(*pages):
        return "".join(f"[{page}]\n[ERROR] a link is dead\n\n" for page in pages) + "a\nb\nc\n"

    assert explained(log("a.md"), by=log("a.md", "b.md"))
    assert not explained(log("a.md", "b.md"), by=log("a.md"))


def test_a_bazel_test_that_passes_on_another_try_is_no_failure():
    log = output("Bazel").replace("FAILED in 0.2s", "FLAKY, failed in 1 out of 2 in 0.2s")
    known = "sum.c:1:1: error: no total\n"
    assert explained(log + known, by=known)


@pytest.mark.parametrize(
    ("script", "sign"),
    [
        ("mix test", "--max-failures reached, aborting test suite"),
        ("behave", "1 scenario passed, 1 failed, 0 skipped, 4 untested"),
        ("prove", "  Parse errors: No plan found in TAP output"),
        ("./tests", "Aborting - too many failed asserts!"),
        ("julia tests.jl", "ERROR: LoadError: Some tests did not pass: 2 passed, 1 failed"),
        ("terraform test", "Failure! 1 passed, 1 failed, 1 skipped."),
        ("meson test --maxfail 1", ""),
        ("lit --max-failures=1 tests", ""),
        ("busted --no-keep-going", ""),
        ("./tests --abort", ""),
    ],
)
def test_a_run_that_gave_up_has_not_finished(script, sign):
    run = "not ok 1 - adds\n# fail 1\n"
    assert read(failed_step(run)).progress is Progress.FINISHED
    assert read(failed_step(run + sign, script)).progress is Progress.STOPPED_EARLY


@pytest.mark.parametrize("line", ["error: the status should be: OK", "Error: got 500 | OK"])
def test_an_error_that_ends_like_a_pass_counts(line):
    known = "sum.c:1:1: error: no total\n"
    assert not explained(f"{line}\n{known}", by=known)
