# yaml-language-server: $schema=../runner/table/schema.json
#
# Failures observed on the sample: conda-forge's PyTorch 2.8.0 for the CPU, with NumPy 2.4.
version: 1
when: {platform: cpu, os: linux, torch: 2.8.0, python: "3.11"}
entries:
