"""Patterns for writing systems that put no spaces between words, where any character may start one."""

# Thai and Lao, Myanmar, Khmer, kana, and Chinese characters
UNSPACED = (
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\uff66-\uff9f"
    r"\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
WORD_CHARACTER = rf"(?:(?!{UNSPACED})\w)"  # of a word that spaces or signs mark off
