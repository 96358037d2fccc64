# SGLang as a process on this machine. program names the Python that has it installed.
name: sglang-prefix-cache
question: What does SGLang's prefix cache save when requests share a long system prompt?

deployments:
  - model: Qwen/Qwen3-8B
    framework: sglang
    program: python3
    precision: bf16
    context: 4k
    gpus: [0]
    params:
      mem-fraction-static: 0.85
      disable-radix-cache: { sweep: [false, true] }

workloads:
  - isl: 2048
    osl: 128
    prefix: { tokens: 1536, count: 4 }
    concurrency: [8, 64]
