"""The words that state, join and deny an answer in English, MMMLU's 14 languages and Russian."""

import re
from typing import NamedTuple


class Language(NamedTuple):
    """Each field holds patterns, split at spaces. All apply to every reply, so a shared word is listed once."""

    answer: str
    is_: str = ""
    or_: str = ""
    not_: str = ""
    correct: str = ""
    filler: str = ""  # may stand between "the answer is" and the letter
    letters: str = ""  # A, B, C and D, once for each way of writing them
    verb_last: bool = False  # "is" and "not" follow the letter


LANGUAGES = {
    "English": Language("answer ans", "is be 's", "or", "not n't cannot", "correct right", "option choice letter the"),
    "Arabic": Language("[إا]جابة جواب", "هي هو", "أو", "ليست?", "صحيح", "ال(?:خيار)?", "أ ب ج د"),
    "Bengali": Language("উত্তর", "হলো? হচ্ছে", "বা অথবা", "নয়", "সঠিক", "", "ক খ গ ঘ এ বি সি ডি", verb_last=True),
    "Chinese": Language("答[案复]? 选择?(?=[A-Z(])", "是 为", "或者? 还是", "[不无没错误]", "正确 对的 最佳", "选项"),
    "French": Language("réponse", "est", "ou", "pas", "bonne", "l[a'] donc"),
    "German": Language("antwort", "ist lautet", "oder", "nicht", "richtige?", "die also"),
    "Hindi": Language("उत्तर जवाब", "है", "या", "नहीं", "सही", "विकल्प", "ए बी सी डी क ख ग घ", verb_last=True),
    "Indonesian": Language("jawaban(?:nya)?", "adalah", "atau", "bukan", "benar"),
    "Italian": Language("risposta", "è", "oppure", "non"),
    "Japanese": Language("答え 正解", "は が", "または か", "ません な[いく]", "正しい", verb_last=True),
    "Korean": Language("답변 (?<!오)정?답", "은 는 가 이", "또는 혹은 나", "아[니닙]", verb_last=True),
    "Portuguese": Language("resposta", "é", "", "não", "", "a letra alternativa"),
    "Russian": Language("ответ", "", "или"),
    "Spanish": Language("respuesta", "es", "o", "no", "corre[ct]?t[aoe]", "opción"),
    "Swahili": Language("jibu", "ni", "au", "si"),
    "Yoruba": Language("[iì]d[aá]h[uù]n", "", "t[aà]b[ií]"),
}
_LETTERS = [letter for language in LANGUAGES.values() for letter in language.letters.split()]
NATIVE_LETTERS = dict(zip(_LETTERS, "ABCD" * len(_LETTERS), strict=False))
_LATIN = "[A-Za-zà-ÿ]"
# In the languages other than English: the words that open a second thought, and those that call an answer wrong.
SECOND_THOUGHT = (
    "(?:nein|moment|warte|korrektur|eigentlich|non|attendez|pardon|en fait|não|espera|perdón|aspetta|anzi|tidak|"
    "tunggu|hapana|rárá|нет|стоп|لا|عذرا|नहीं|रुकिए|না|不对?|等等|等一下|更正|いや|いいえ|訂正|아니[요다]?|잠깐)"
)
_WRONG = (
    "(?:falsch|stimmt nicht|nicht richtig|fau(?:x|sse)|erreur|incorre[ct]?t[aoe]|errad[ao]|sbagliat[ao]|salah|kosa|"
    "неверн|неправильн|ошиб|خطأ|خاطئ|गलत|ভুল|错|不对|間違|違い|틀[렸린립])"
)
TAKEN_BACK = (  # "Nein, das ist falsch", "No, it is 4" and "Das ist falsch"
    rf"(?:(?:{SECOND_THOUGHT}|no)[,.!、，،。][^.。\n]{{0,20}}?(?:{_WRONG}|(?-i:(?<![A-Za-z])[A-J]|\d)(?:[.。!](?!\d)|$))"
    rf"|(?:das ist|c'est|eso es|isso é|itu|это|这是?) ?{_WRONG})"
)


def any_word(field: str, *, verb_last: bool = False) -> str:
    """A pattern for one field in every language. Other scripts attach particles, so only Latin words must be whole."""
    languages = [language for language in LANGUAGES.values() if language.verb_last or not verb_last]
    words = sorted((word for language in languages for word in getattr(language, field).split()), key=len, reverse=True)
    whole = [word for word in words if re.match(rf"\[?{_LATIN}(?!'t)", word)]
    attached = [word for word in words if word not in whole]
    return f"(?:(?<!{_LATIN})(?:{'|'.join(whole) or '(?!)'})(?:(?<=')|(?!{_LATIN}))|{'|'.join(attached)})"
