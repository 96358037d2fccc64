name: demo
question: Is SmolLM2 135M at 8 bits faster than at 16 on this CPU, and does it lose anything?

deployments:
  - name: smollm2
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    framework: ollama
    precision: [f16, q8_0]
    context: 1k

baseline: smollm2-f16

workloads:
  - isl: 64
    osl: { max: 16 }
    concurrency: [1, 2, 4]
    requests: 8
    warmup: 1
  - name: facts
    modality: quality
    dataset: quality/starter.jsonl
    grader: contains
    osl: { max: 24 }
    requests: 20
    concurrency: 4
    warmup: 0

success:
  - errorRate == 0
