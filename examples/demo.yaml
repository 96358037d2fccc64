name: demo
question: Is SmolLM2 135M at 8 bits faster than at 16 on this CPU?

deployments:
  - name: smollm2
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    framework: llama.cpp
    precision: [f16, q8_0]
    context: 1k

baseline: smollm2-f16

workloads:
  - isl: [64, 256]
    osl: 32
    concurrency: [1, 4]
    requests: 8
    warmup: 1

success:
  - errorRate == 0
