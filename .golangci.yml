version: "2"

run:
  build-tags: [integration]
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    errorlint:
      errorf: false # %v is how a cause is kept out of the API
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
    depguard:
      # Imports run downward. The rules are the layers, from the top. Each bars
      # its packages from all files but its own and those of the layers above, so
      # a package that is named nowhere belongs to the bottom.
      rules:
        cli:
          files:
            - "!$test"
            - &mains "!${base-path}/{cmd,examples,bench,integration}/**"
            - &cli "!${base-path}/cli/**"
          deny:
            - pkg: github.com/riffle-mr/riffle/cli
        front-ends:
          files: ["!$test", *mains, *cli,
            &front-ends "!${base-path}/internal/{report,frontend}/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/report
            - pkg: github.com/riffle-mr/riffle/internal/frontend
        exec:
          files: ["!$test", *mains, *cli, *front-ends,
            &exec "!${base-path}/internal/exec/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/exec
        plan:
          files: ["!$test", *mains, *cli, *front-ends, *exec,
            &plan "!${base-path}/internal/plan/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/plan
        table:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan,
            &table "!${base-path}/internal/table/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/table
        accumulator:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan,
            &accumulator "!${base-path}/internal/{accumulator,grouptable}/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/accumulator
            - pkg: github.com/riffle-mr/riffle/internal/grouptable
        infer:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan, *table, *accumulator,
            "!${base-path}/internal/infer/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/infer
        expr:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan, *table, *accumulator,
            &expr "!${base-path}/internal/expr/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/expr
        toolkit:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan, *table,
            &toolkit "!${base-path}/{format/csv,format/jsonl,format/seqfile,format/parquet,pipeline,aggregate,riffletest,internal/binarytest}/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/format/csv
            - pkg: github.com/riffle-mr/riffle/format/jsonl
            - pkg: github.com/riffle-mr/riffle/format/seqfile
            - pkg: github.com/riffle-mr/riffle/format/parquet
            - pkg: github.com/riffle-mr/riffle/aggregate
            - pkg: github.com/riffle-mr/riffle/pipeline
            - pkg: github.com/riffle-mr/riffle/riffletest
        root:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan, *table, *toolkit,
            &root "!${base-path}/*.go"]
          deny:
            - pkg: github.com/riffle-mr/riffle$
        engines:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan, *table, *toolkit, *root,
            &engines "!${base-path}/internal/engine/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/engine
        task:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan, *table, *toolkit, *root, *engines,
            &task "!${base-path}/internal/{task,typed}/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/typed
            - pkg: github.com/riffle-mr/riffle/internal/task
        text:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan, *table, *accumulator, *expr, *toolkit, *root, *engines, *task,
            &text "!${base-path}/{format/text,internal/rows/csvrows,internal/rows/jsonrows,internal/avrofile}/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/format/text
            - pkg: github.com/riffle-mr/riffle/internal/rows/csvrows
            - pkg: github.com/riffle-mr/riffle/internal/rows/jsonrows
            - pkg: github.com/riffle-mr/riffle/internal/avrofile
        stages:
          files: ["!$test", *mains, *cli, *front-ends, *exec, *plan, *table, *accumulator, *expr, *toolkit, *root, *engines, *task, *text,
            &stages "!${base-path}/internal/{input,intermediate,shuffle,output,sideinput}/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/input
            - pkg: github.com/riffle-mr/riffle/internal/shuffle
            - pkg: github.com/riffle-mr/riffle/internal/output
            - pkg: github.com/riffle-mr/riffle/internal/sideinput
            - pkg: github.com/riffle-mr/riffle/internal/intermediate
        report: # only cli draws
          files: ["!$test", *cli, "!${base-path}/internal/report/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal/report
        unsafe: # other packages use internal/view
          files: ["$all", "!${base-path}/internal/{view,codec,scan,memory,shuffle,typed,heapsize}/**"]
          deny:
            - pkg: unsafe
              desc: use internal/view
        public-api: # examples and benchmarks use only what a user can
          files: ["!$test", "${base-path}/{examples,bench}/**"]
          deny:
            - pkg: github.com/riffle-mr/riffle/internal
