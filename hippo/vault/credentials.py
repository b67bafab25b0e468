"""Recognising credentials by their shape."""

import re

REDACTED = "[redacted]"

_SECRET_WORD = (
    r"pass(?:word|phrase|code)|api[ _-]?key|(?:secret|private)[ _](?:access[ _])?key|(?:access|auth|api)[ _]token"
)
_TOKENS = [
    r"gh[pousr]_[A-Za-z0-9]{30,}",  # GitHub
    r"github_pat_\w{30,}",
    r"gl(?:pat|rt|dt)-[\w-]{20,}",  # GitLab
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}",  # Anthropic, OpenAI, OpenRouter
    r"sk-[A-Za-z0-9]{32,}",
    r"(?:xai-|gsk_|hf_|npm_|pplx-|r8_|dop_v1_|shpat_|lin_api_|ntn_)[A-Za-z0-9]{30,}",
    r"hippo_[0-9a-f]{48}",
    r"pypi-Ag[\w-]{40,}",
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",  # Stripe
    r"x(?:ox[abeprs]|app)-\d[A-Za-z0-9-]{10,}",  # Slack
    r"https://hooks\.slack\.com/services/[\w/]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{35}|GOCSPX-[\w-]{20,}|ya29\.[\w-]{30,}",  # Google
    r"SG\.[\w-]{16,}\.[\w-]{30,}",  # SendGrid
    r"\d{8,10}:AA[\w-]{33}",  # Telegram
    r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}",  # a JSON web token
    r"AGE-SECRET-KEY-[A-Z0-9-]{50,}",
]
_HOST = r"(?: -h ?\S{1,100})?"
_IN_A_COMMAND = r"(?![$<{*%])(?=[^\s\"']{0,200}\d)([^\s\"']{5,200})"
_SHAPES = [
    rf"(?<![A-Za-z0-9])({'|'.join(_TOKENS)})",
    r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?s:.*?)(?:-----END [A-Z0-9 ]+-----|\Z))",
    r"://[^\s/:@?#]{0,100}:(?![$<{*%]|(?i:pass(?:word)?|secret|pwd?|token|x+|postgres)@)([^\s/@?#]{3,200})@",
    r"\b(?i:bearer) ((?=[\w.~+/-]{0,200}\d)[\w.~+/-]{24,})",
    rf"\bcurl\b[^\n|;&]{{0,300}}? (?:-u ?|--user )[\"']?[^\s:\"']{{1,100}}:{_IN_A_COMMAND}",
    rf"\b(?:mysql|mysqldump|mariadb){_HOST} (?:-u ?|--user[ =])\S{{1,100}}{_HOST} -p[\"']?{_IN_A_COMMAND}",
    # A row of a table.
    rf"\| *(?i:{_SECRET_WORD}) *\| *`?(?=[\w-]{{0,200}}\d)(?=[\d_-]{{0,200}}[A-Za-z])([\w-]{{12,200}})`? *\|",
    r"\b(?i:passport(?: no\.?)?)(?: is|:) (?=[A-Z]{0,3}\d)([A-Z0-9]{7,9})\b(?![.,/-]\d)",
    # After such a word, a value that is no ordinary word, measure, link or placeholder.
    rf"(?i:{_SECRET_WORD}|iban|(?:card|document|passport)[ _]number)"
    r"(?: (?:for|of|to|on)(?: [\w'-]{1,20}){1,3}?)?[\"'*_`]{0,3}"
    r"(?: +is(?: +now)?:?|(?: (?:is|was|has|been|now)){0,3} (?:changed|reset|set) to| ?=|::?|(?<=--password) )"
    r"[*_]{0,2} *[\"'`]?"
    r"(?![$<{]|\w+://|\d+-[a-z]+s?\b(?!-)|1Password|see\b|[a-z_]{1,40}(?:\.[A-Za-z_]{1,40}){1,5}\(\))"
    r"((?:[A-Z0-9]{4}(?: [A-Z0-9]{2,4}\b){2,8}|(?=[^\s\"'`]{0,100}(?:\d|-\w+-))[^\s\"'`]{5,200}[^\s\"'`.,;)]))",
]
_CREDENTIAL = "(?a)" + "|".join(_SHAPES)  # compiled only once there is a sign of one
_SIGN = re.compile(
    r"[A-Za-z0-9_.~+/-]{16}|-----BEGIN|://|ass(?:word|phrase|code)|ASS|umber|UMBER|[Kk]ey|KEY|oken|OKEN|IBAN|[Ii]ban"
    r"|assport|curl|mysql|mariadb"
)


def credentials(text: str) -> list[str]:
    found = (match[match.lastindex or 0] for match in re.finditer(_CREDENTIAL, text)) if _SIGN.search(text) else ()
    return [value for value in found if value != REDACTED]


def masked(text: str) -> str:
    for found in credentials(text):
        text = text.replace(found, REDACTED)
    return text
