# How much does reasoning effort buy? Run it with:  inspect-benchmarks run examples/experiment.yaml
# It is a pilot. Add `--limit all` to finish it, and no answer is bought twice.
tasks:
  mmlu_pro: {limit: 100}
  apex_shortlist: {limit: 10, epochs: 2, max_tokens: 32000}
models:
  low: {model: openai/gpt-6-luna, reasoning_effort: low}
  medium: {model: openai/gpt-6-luna, reasoning_effort: medium}
  high: {model: openai/gpt-6-luna, reasoning_effort: high}
sample_shuffle: 42
budget: 10
