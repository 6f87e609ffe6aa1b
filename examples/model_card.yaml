# The row of a model card, for two models:
#   inspect-benchmarks run examples/model_card.yaml --limit 20    # a pilot, which says what the whole would cost
#   inspect-benchmarks run examples/model_card.yaml
#   inspect-benchmarks report logs --plain --latex
# HLE and GPQA are gated: accept their terms on Hugging Face, and set HF_TOKEN.
tasks: [hle, gpqa_diamond, mmlu_pro, aime_2026, hmmt_feb_2026]
models:
  Astra: {model: openai/gpt-6-astra}
  Our model: {model: openai-api/lab/qwen, temperature: 0.6}
sample_shuffle: 42
