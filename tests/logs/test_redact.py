import pytest

from gatekeeper.logs import read_notes, read_test_failures, redact
from tests.logs.logs import failed_step, pytest_run, read

# Put together here, so that no scanner takes this file for a leak.
VALUE = "Zq7" * 12
SECRETS = [
    f"ghp_{VALUE}",
    f"github_pat_{VALUE}",
    f"xoxb-1-{VALUE}",
    f"https://hooks.slack.com/services/T0/B0/{VALUE}",
    f"npm_{VALUE}",
    f"eyJ{VALUE}.{VALUE}.{VALUE}",
    f"https://ci:{VALUE}@git.example/app.git",
    f"https://{VALUE}@git.example/app.git",
    f"https://blob.example/log?sv=1&sig={VALUE}%3D&se=2",
    f"https://bucket.example/a?X-Amz-Signature={VALUE}",
    f"Authorization: Basic {VALUE}",
    f"curl -s -u ci:{VALUE} https://a.example",
    f"deploy --api-key {VALUE}",
    f"AWS_SECRET_ACCESS_KEY={VALUE}",
    f"PASSWORD='{VALUE} {VALUE}'",
    f"{{'client_secret': '{VALUE}'}}",
    f"api_token: {VALUE}",
    f"AccountName=ci;AccountKey={VALUE}==;",
    f"-----BEGIN RSA PRIVATE KEY-----\n{VALUE}\n-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("secret", SECRETS, ids=lambda text: text[:16])
def test_no_part_of_a_reading_holds_a_secret(secret):
    one_line = secret.replace("\n", " ")
    readings = [
        read(failed_step(f"error: refused {secret}", script=f"./deploy {one_line}")),
        read(failed_step(f"a.c:1:1: error: x\n{secret}")),
        read(pytest_run(**{f"test_a[{one_line}]": f"KeyError: {one_line}"})),
        read(f"error: {'long ' * 196}{one_line}"),
        read_test_failures([(f"adds {one_line}", secret)]),
        read_notes([f"error: {secret}"]),
    ]
    for reading in readings:
        assert reading.causes
        assert "Zq7Zq7" not in repr(reading)


@pytest.mark.parametrize(
    "text",
    [
        "SyntaxError: unexpected token: identifier",
        "tests/test_token.py::test_password_reset",
        "https://git.example/app/commit/9fceb02d0ae598e95dc970b74767f19372d61af8",
        "git@git.example:app/core.git",
        "assert token == expected",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text
