"""Searching archived history and lessons."""

import math
import os
import re
from contextlib import suppress
from glob import escape, glob

from spectask_core.errors import Damaged
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import read_text
from spectask_core.storage.times import format_time
from spectask_core.tasks.archive import HISTORY, LESSONS

_CHINESE = "\u3400-\u9fff"
_WORD = re.compile(rf"[{_CHINESE}]+|[^\W_{_CHINESE}]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_STOP_WORDS = re.compile(
    "an?|and|are|as|at|be|by|do|for|from|how|in|into|is|it|not|of|on|or|that|the|this|to|was|we"
    "|what|with|的|了|和|是|在|一个|我们|这个"
)
_NAME_WEIGHT = 3
_SNIPPET_LENGTH = 200


def split_keywords(query: str) -> list[str]:
    found = []
    for word in _WORD.findall(_CAMEL_HUMP.sub(" ", query).lower()):
        if re.match(f"[{_CHINESE}]", word):  # no spaces mark the words, so every pair may be one
            found += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
        elif len(word) > 1:
            found.append(word)
    return [word for word in dict.fromkeys(found) if not _STOP_WORDS.fullmatch(word)]


def recall(memory_roots: list[str], keywords: list[str], since: str, top: int) -> Doc:
    """Returns the `top` archived files that best match the keywords, each with a snippet.

    `since` is a UTC date, or empty.
    """
    memories = _read_memories(memory_roots, since)
    relevance = {file: _relevance_of(file, content, keywords) for file, content in memories.items()}
    weights = {}  # a keyword counts for more the fewer files have it
    for word in keywords:
        files_with_word = sum(1 for by_word in relevance.values() if by_word[word])
        weights[word] = math.log1p(len(memories) / max(1, files_with_word))
    scores = {
        file: sum(by_word[word] * weights[word] for word in keywords)
        for file, by_word in relevance.items()
        if any(by_word.values())
    }
    best = sorted(scores, key=lambda file: (scores[file], file), reverse=True)[:top]
    results = [
        {
            "file": file,
            "score": round(scores[file], 2),
            "snippet": _snippet(memories[file], weights),
        }
        for file in best
    ]
    return {"keywords": keywords, "total_matches": len(scores), "results": results}


def _relevance_of(file: str, content: str, keywords: list[str]) -> dict[str, float]:
    body = content.lower()
    name = os.path.basename(file).removesuffix(".md").lower()
    return {
        word: math.log1p(body.count(word)) + (_NAME_WEIGHT if word in name else 0)
        for word in keywords
    }


def _read_memories(roots: list[str], since: str) -> dict[str, str]:
    memories = {}
    for root in dict.fromkeys(roots):
        histories = glob(f"{escape(root)}/{HISTORY}/*/*.md")
        lessons = glob(f"{escape(root)}/{LESSONS}/*.md")
        for file in histories + lessons:
            with suppress(Damaged, OSError):
                if not since or _date_of(file) >= since:
                    memories[file] = read_text(file)
    return memories


def _date_of(file: str) -> str:
    folder = os.path.basename(os.path.dirname(file))
    if re.fullmatch(r"\d{4}-\d\d-\d\d", folder):
        return folder
    return format_time(os.stat(file).st_mtime)[:10]


def _snippet(content: str, weights: dict[str, float]) -> str:
    def line_score(line: str) -> float:
        return sum(weight for word, weight in weights.items() if word in line.lower())

    line = max(content.splitlines(), key=line_score, default="").strip()
    first = min((at for word in weights if (at := line.lower().find(word)) >= 0), default=0)
    start = max(0, min(first - _SNIPPET_LENGTH // 4, len(line) - _SNIPPET_LENGTH))
    return line[start : start + _SNIPPET_LENGTH]
