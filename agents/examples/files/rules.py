"""What `demo` does in place of a model."""

import re

from agents.providers.demo import Chat, Rules, call

QUOTED = re.compile(r"「(.*?)」|“(.*?)”|\"(.*?)\"|(?<!\w)'(.*?)'(?!\w)", re.DOTALL)
PATH = r"[\w./-]{0,200}\w\.[a-z]{2,4}\b|(?<!\w)\.{0,2}/[\w./-]{0,200}\w"
NUMBER = r"(?<![\w.])-?\d{1,15}(?:\.\d+)?"
RANGE = r"(-?\d{1,9}) ?(?:to|through|到|至|~|\.\.) ?(-?\d{1,9})"
WRITE = r"(?<![\w/.-])(?:write|save|create|overwrite|replace)\b(?!\.\w)|[写寫]|保存|[储儲]存|存[到入]"
MOST_TEXTS, MOST_NUMBERS = 50, 10_000
LABELS = {"positive": "正面", "negative": "負面", "neutral": "中性"}


def stand_in(chat: Chat) -> Rules:
    quotes = [text for groups in QUOTED.findall(chat.text) if (text := "".join(groups))]
    paths = re.findall(PATH, QUOTED.sub(_if_a_path, chat.text), re.ASCII | re.IGNORECASE)
    quotes, asked = [each for each in quotes if each not in paths], Chat(QUOTED.sub(" ", chat.text))
    target = paths.pop() if paths and asked.has(WRITE) else None
    analysing = asked.has(r"sentiment|positive|negative|情感|情[绪緒]")
    counting = asked.has(r"statistic|\b(stats|mean|average|sum|median)\b|[统統][计計]|平均")
    read = (yield call("read_file", path=paths[0]))["content"] if paths else None
    typed = quotes or [rest.strip() for rest in re.split(r"[:：]", chat.text, maxsplit=1)[1:] if rest.strip()]
    if analysing:
        answer = yield from _sentiment(chat, typed if read is None else re.findall(r"(?m)^[^#\s].*", read))
    elif counting:
        answer = yield from _statistics(chat, re.sub(PATH, " ", chat.text) if read is None else read)
    elif target:
        answer = read if read is not None else next(iter(typed), None)
    elif read is not None:
        return f"`{paths[0]}`:\n\n" + re.sub(r"(?m)^", "    ", read.rstrip())
    else:
        return (yield from _listing(chat)) if asked.has(r"\b(list|files|folder|directory)\b|列出|文件|檔案") else None
    if not (target and answer):
        return answer
    overwrite = asked.has(r"overwrite|replace|覆[盖蓋]")
    saved = yield call("write_file", path=target, content=answer, overwrite=overwrite)
    done = chat.say(f"Saved `{saved['path']}` ({saved['bytes']} bytes).", f"已儲存 `{saved['path']}`。")
    return f"{answer}\n\n{done}" if analysing or counting else done


def _if_a_path(quoted: re.Match[str]) -> str:
    return f" {quoted[0][1:-1]} " if re.fullmatch(PATH, quoted[0][1:-1]) else " "


def _listing(chat: Chat) -> Rules:
    inner = chat.find(r"\b(?:in|of|under) ([\w./-]+)/(?!\w)")
    entries = (yield call("list_directory", path=inner[0] if inner else "."))["entries"]
    names = [f"- `{entry['name']}{'/' if entry['type'] == 'folder' else ''}`" for entry in entries]
    return "\n".join(names) or chat.say("The folder is empty.", "資料夾是空的。")


def _sentiment(chat: Chat, texts: list[str]) -> Rules:
    if not 0 < len(texts) <= MOST_TEXTS:
        return None
    found = yield [call("analyze_sentiment", text=text) for text in texts]
    rows = [chat.say("| Text | Sentiment | Score |", "| 文字 | 情感 | 分數 |"), "| --- | --- | --- |"]
    for text, each in zip(texts, found, strict=True):
        label = chat.say(each["sentiment"], f"{LABELS[each['sentiment']]} ({each['sentiment']})")
        rows.append(f"| {' '.join(text.replace('|', ' ').split())} | {label} | {each['score']} |")
    return "\n".join(rows)


def _statistics(chat: Chat, text: str) -> Rules:
    numbers = [float(number) for number in re.findall(NUMBER, text, re.ASCII)]
    if ends := re.search(RANGE, text):
        numbers = list(range(int(ends[1]), int(ends[2]) + 1)[: MOST_NUMBERS + 1])
    if not 0 < len(numbers) <= MOST_NUMBERS:
        return None
    found = yield call("calculate_statistics", numbers=numbers)
    names = chat.say("count sum mean median min max", "個數 總和 平均值 中位數 最小值 最大值").split()
    return "\n".join(f"- {name}: {value}" for name, value in zip(names, found.values(), strict=True))
