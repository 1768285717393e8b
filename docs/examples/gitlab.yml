# Plan, run parallel shards, and merge them into one verdict. It assumes what github.yml does.
stages: [plan, test, verdict]

default:
  before_script:
    - pip install -r requirements.txt

plan:
  stage: plan
  script:
    - torchgate plan default --shards 6 --times ci/test-times.json
  artifacts:
    paths: [plan.json]

test:
  stage: test
  tags: [gpu]
  parallel: 6
  timeout: 6h
  variables:
    PYTORCH_DIR: /opt/pytorch
  script:
    - nox -s default -- --shard auto --plan plan.json --deadline 5h30m
  artifacts:
    when: always
    paths: [test-results]
    # GitLab ignores a JUnit file over 30 MB, so it gets each shard's and not the merged one.
    reports:
      junit: test-results/*/junit.xml

verdict:
  stage: verdict
  when: always
  script:
    - torchgate report test-results --plan plan.json --out merged --html merged/report.html
  artifacts:
    when: always
    paths: [merged]
