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
    TORCHGATE_CACHE: $CI_PROJECT_DIR/.torchgate
    STORE_POLICY: pull
  # The compile store holds code that will run, so only the nightly saves it. A merge request can
  # edit this file, so leave on the setting "Use separate caches for protected branches".
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      variables:
        STORE_POLICY: pull-push
    - if: $CI_PIPELINE_SOURCE != "merge_request_event"
  cache:
    key: compile-store-$CI_NODE_INDEX
    paths: [.torchgate/compile-store]
    policy: $STORE_POLICY
    when: always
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
