"""Addresses that the blocklists must stop and must let through."""

import json
from pathlib import Path

BLOCKED = [
    "scale.com/leaderboard",
    "labs.scale.com/",
    "huggingface.co/datasets/any/thing",
    "arxiv.org/abs/2508.13180",
    "arxiv.org/pdf/2508.13180v2.pdf",
    "export.arxiv.org/html/2501.14249v10",
    "alphaxiv.org/overview/2507.05241",
    "github.com/centerforaisafety/hle",
    "github.com/centerforaisafety/hle.git",
    "raw.githubusercontent.com/supaihq/hle/main/data.json",
    "supaihq.github.io/hle/",
    "github.com/Allliance/physics-benchmarks/blob/main/audit/audits.csv",
    "raw.githubusercontent.com/tejasphatak/webmind-research/main/data/hle.jsonl",
    "github.com/mmj12138/hle-qwen-agent",
    "github.com/jb243/notes",
    "raw.githubusercontent.com/jb243/notes/main/a.md",
    "gitee.com/jb243/notes",
    "if001.github.io/",
    "qhjqhj00.github.io/another-project",
    "moltbook-observatory.sushant.info.np/posts",
    "allorigins.hexlet.app/get",
    "stackprinter.appspot.com/export?service=math.stackexchange&question=5084241",
    "linkedin.com/posts/someone_title-activity-7436456250693021696",
    "autoklarheit.de/page",
    "mirror.example.org/datasets/cais/hle/viewer",
    "mirror.example.org/rows?dataset=cais/hle&offset=0",
    "openreview.net/forum?id=46UGfq8kMI&noteId=x",
    "news.ycombinator.com/item?p=2&id=44694191",
    "researchgate.net/publication/394488269_Some_Title",
    "twitter.com/tbenst/status/1951089655191122204",
    "blog.example.org/humanitys-last-exam-answers",
    "www-nature-com.ezproxy.example.edu/articles/x",
    "example-org.translate.goog/page",
]
OPEN = [
    "upscale.com/",
    "scale.com.example.org/",
    "scale.community/",
    "shf.com/",
    "hf.com/",
    "example.org/reviews/scale.com",
    "en.wikipedia.org/wiki/Scale.com",
    "en.wikipedia.org/wiki/Hugging_Face",
    "arxiv.org/abs/2508.13181",
    "arxiv.org/abs/2508.131801",
    "example.org/12501.14249",
    "github.com/centerforaisafety/hlex",
    "github.com/centerforaisafety/wmdp",
    "github.com/search-tools/finder",
    "github.com/sympy/sympy",
    "sympy.github.io/",
    "linkedin.com/posts/someone_title-activity-1",
    "openreview.net/forum?id=other",
    "news.ycombinator.com/item?id=446941911",
    "example.org/the-last-example",
    "web.archive.org/web/2020/https://example.org/",
    "math.stackexchange.com/q/1",
]
RULES = {  # made up, in the layout of the authors' blocklist.json
    "domains": ["answers.test", "Bücher.test"],
    "url_prefixes": ["papers.test/abs/123", "www.social.test/popular/", "reviews.test/pdf?id=Ab1"],
    "serp_url_patterns": [r"^([a-z0-9-]+\.)*engine\.test/search", r"www\.duck\.test/\?q="],
    "url_patterns": [r"grand\s+quiz", r"owner/quiz\b"],
    "patterns_case_sensitive": [r"\bGQ\b.{0,9}key"],
    "answer_title_patterns": ["quiz answers$"],
    "answer_title_allow_hosts": ["trusted.test"],
}


def authors_file(rules=RULES, **saved):
    Path("blocklist.json").write_text(json.dumps(rules, indent=2) + "\n", **saved)
    return "blocklist.json"
