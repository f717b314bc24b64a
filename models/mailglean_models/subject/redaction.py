"""Taking passwords and one-time codes out of a text, before any subject is made from it.

A subject shows in lists and on lock screens, so in doubt a word goes.
"""

import re

GAP = "\ufffc"  # stands where something was taken out; no phrase is read across it

_PASSWORD = re.compile(
    r"pass ?(?:word|wort|wörter|phrase|code|key)|\b(?:passwd|pwd?|pass(?= ?[:=])|psk|pin|puk|otp|tan|2fa|mfa)\b"
    r"|\b(?:api|access|secret|private|license|licence|product|recovery|wi-?fi|wpa2?|network)[ _-]?(?:key|token)"
    r"|\b(?:recovery|seed|secret) (?:phrase|words?)|\b(?:secret|token|login|credentials)(?= ?[:=]| is\b| are\b)"
    r"|kennwort|geheimzahl|mots? de passe|\bmdp\b|contraseñ|\bclave\b|\bsenha|palavra-passe|wachtwoord|pincode"
    r"|\bhasł|\bhesl[oa]|lösenord|passord|adgangskode|salasan|jelsz[oó]|\bparol[aă]|şifre|парол|\bпин\b"
    r"|συνθηματικ|סיסמ|كلمة (?:المرور|السر)|パスワード|パスコード|暗証番号|密码|密碼|口令|비밀번호|mật khẩu"
    r"|kata sandi",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"codes?\b|c[oó]digo|codic[ei]|\bcod(?:ul)?\b|k[oó]d(?:[eu]n?|em|y|ot)?\b|koodi|\bкод|κωδικ|קוד|رمز|コード"
    r"|码|碼|코드|\bmã\b|कोड|รหัส|\bcombination\b",
    re.IGNORECASE,
)
_SIGNING_IN = re.compile(
    r"one[- ]time|single[- ]use|two[- ](?:factor|step)|v[eé]rifi[cyez]|authenti|autenti|\b(?:sign|log)[- ]?in\b"
    r"|(?:security|access|confirmation|activation) code|\b(?:otp|2fa)\b|einmal(?:code|pass|kenn)|anmeldecode"
    r"|sicherheitscode|bestätigungscode|usage unique|un solo uso|eenmalig|jednorazow|weryfik|одноразов"
    r"|код подтверждения|認証|確認コード|ワンタイム|验证|驗證|인증",
    re.IGNORECASE,
)
# "... is your password": here the secret comes first.
_NAMED_AFTER = re.compile(
    r"\b(?:is|as|ist|als|est|comme|es|como|é|è|come|to|jako|это|как)\s+"
    r"(?:your|the|my|our|ihr|dein|das|votre|ton|le|tu|su|la|a|sua|il|je|uw|het|tw|ваш)\w*\s+(?:[\w-]+\s+){0,3}$",
    re.IGNORECASE,
)
_GIVES_VALUE = re.compile(
    r"[:=：\t\"“„«「'‘`]|\s[-–—]\s|[は是为為]|\b(?:is|are|was|be|to|now|ist|lautet|auf|est|sera|es|será|é|è|jest|это)\b",
    re.IGNORECASE,
)
_LINK = re.compile(r"(?:https?://|www\.|mailto:)\S+|(?<![\w.+-])[\w.+-]{1,64}@[\w.-]+", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\W\d_a-z])|(?<=[。！？])")
_TOKEN = re.compile(r"\d(?:[ \xa0-]?\d){3,}(?![!-~])|[!-~０-９]+")
_ORDINARY_NUMBER = re.compile(
    r"(?:19|20)\d\d|\d{1,3}(?:st|nd|rd|th|[ap]m|h)?|[$€£]\d[\d.,]*|\d{1,2}[:.]\d\d(?:[ap]m)?"
    r"|\d{1,2}[/.]\d{1,2}(?:[/.]\d{2,4})?|\d{4}-\d\d-\d\d",
    re.IGNORECASE,
)
_NEARBY_LINES = 2


def redact(text: str) -> str:
    """`text`, line for line, with `GAP` in the place of each link, address, code and password."""
    lines = _LINK.sub(GAP, text).split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    whole = "\n".join(lines)
    cued = [at for at, n in enumerate(filled) if _PASSWORD.search(lines[n]) or _CODE.search(lines[n])]
    near = {n for at in cued for n in filled[max(at - _NEARBY_LINES, 0) : at + _NEARBY_LINES + 1]}
    secrets: set[str] = set()
    for number in filled if _SIGNING_IN.search(whole) else near:
        secrets.update(_codes(lines[number], number in near))
    for at in cued:
        lines[filled[at]], runs_on = _without_values(lines[filled[at]])
        for number in filled[at + 1 : at + 1 + _NEARBY_LINES]:
            # The value may have been wrapped onto the next line, or stand alone below.
            if runs_on or (len(lines[number].split()) == 1 and number == filled[at + 1]):
                rest = _SENTENCE_END.split(lines[number], 1)[1:]
                lines[number] = " ".join([GAP, *rest])
            runs_on = False
    # A code may stand a second time, far from the words that gave it away.
    return _TOKEN.sub(lambda token: GAP if _bare(token[0]) in secrets else token[0], "\n".join(lines))


def _bare(token: str) -> str:
    return token.strip(".,;:!?()[]<>*\"'")


def _codes(line: str, is_near_cue: bool) -> list[str]:
    tokens = (_bare(token) for token in _TOKEN.findall(line))
    return [token for token in tokens if _looks_like_code(token, is_near_cue)]


def _looks_like_code(token: str, is_near_cue: bool) -> bool:
    if len(token) < 4 or _PASSWORD.fullmatch(token) or _CODE.fullmatch(token):
        return False
    if any(map(str.isdigit, token)):
        return not _ORDINARY_NUMBER.fullmatch(token) or (is_near_cue and token.isdigit())
    return is_near_cue and len(token) > 4 and token.isupper()


def _without_values(line: str) -> tuple[str, bool]:
    """The line without what its sentences give as a password, and whether that may go on in the next."""
    kept, runs_on = [], False
    for sentence in filter(None, _SENTENCE_END.split(line)):
        password = _PASSWORD.search(sentence)
        cue = password or _CODE.search(sentence)
        runs_on = False
        if not cue:
            kept.append(sentence)
            continue
        head, tail = sentence[: cue.end()], sentence[cue.end() :]
        ending = re.match(r"[a-zà-ÿа-я]*", tail)  # the rest of an inflected cue
        head, tail = head + tail[: (size := ending.end() if ending else 0)], tail[size:]
        if named := _NAMED_AFTER.search(head[: cue.start()][-80:]):
            head = f"{GAP} {head[cue.start() - len(named[0]) :].split(maxsplit=1)[-1]}"
        # "Code" has many meanings, so only a word that follows it directly is taken for its value.
        gives = _GIVES_VALUE.search(tail) if password else _GIVES_VALUE.match(tail.lstrip(" "))
        if password and (
            gives or len(tail.split()) == 1 or re.search(r"\b(?:with|use|using) (?:the )?\S+$", head)
        ):
            runs_on = not sentence.rstrip().endswith((".", "!", "?", "。")) and (
                len(line) > 50 or not (gives and tail[gives.end() :].strip())
            )
            tail = f" {GAP}"
        elif gives and len(tail.split()) <= 3:
            tail = f" {GAP}"
        kept.append(head + tail)
    return " ".join(kept), runs_on
