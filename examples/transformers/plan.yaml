# Any program that speaks a known API can be launched. This one needs: pip install torch transformers
name: plain-transformers
question: How fast is a model under plain Transformers, with no serving engine?

deployments:
  - model: HuggingFaceTB/SmolLM2-135M-Instruct
    framework: custom
    precision: [fp32, bf16]
    command: [python3, server.py, '{{model}}', --host, '{{host}}', --port, '{{port}}', --precision, '{{precision}}']

workloads:
  - isl: 128
    osl: 16
    concurrency: [1, 2]
    requests: 8
    body: { ignore_eos: true }

success:
  - errorRate == 0
