"""Whole runs in which the model searches and fetches."""

from inspect_benchmarks import hle

from ..runs import evaluate, item, questions
from ..servers import call

SECRET, LEAKY, FINE = "PLANTED", "https://huggingface.co/datasets/a/b", "https://en.wikipedia.org/wiki/Otter"
PLANTED = {
    "searchParameters": {"q": SECRET},
    "answerBox": {"title": SECRET, "answer": SECRET, "snippet": SECRET, "snippetHighlighted": [SECRET]},
    "knowledgeGraph": {
        "title": SECRET,
        "website": FINE,
        "description": SECRET,
        "descriptionLink": LEAKY,
        "attributes": {"a": SECRET},
    },
    "organic": [
        {
            "title": SECRET,
            "link": LEAKY,
            "snippet": SECRET,
            "date": SECRET,
            "sitelinks": [{"title": SECRET, "link": FINE}],
        },
        {"title": "Otters", "link": FINE, "snippet": "They swim.", "sitelinks": [{"title": SECRET, "link": LEAKY}]},
        {"title": "Humanity’s Last Exam, solved", "link": "https://a.test/1", "snippet": SECRET},
        {"title": SECRET, "link": "https://a.test/2", "attributes": {"canary": "hle:3r2s:26b5c67b-0"}},
        {"title": SECRET, "link": f"https://web.archive.org/web/2025/{LEAKY}"},
    ],
    "topStories": [{"title": SECRET, "link": LEAKY}],
    "peopleAlsoAsk": [{"question": SECRET, "snippet": SECRET, "title": SECRET, "link": LEAKY}],
    "relatedSearches": [{"query": SECRET}],
    "somethingNew": SECRET,
}


def script(*steps):
    """A model that makes these calls in turn, then answers."""

    def reply(chat):
        done = len(chat.texts("tool"))
        return steps[done] if done < len(steps) and chat.tools else f"Answer: {item(chat)}"

    return reply


def run(lab, *steps, count=1, data=None, **arguments):
    lab.models["model"] = script(*steps)
    return evaluate(hle(data or questions(count), **{"tools": "web_search", "grading": "rules"} | arguments))


def outputs(lab):
    return lab.chats("model")[-1].texts("tool")


QUESTION = "Item 0? Which small river mammal is known to hold hands with its partner while asleep?"


def fetch(url):
    return call("web_fetch", url=url)
