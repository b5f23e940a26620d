# The peers, and what the benchmarks need to drive PostgreSQL.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.12
  - faiss-cpu
  - kmodes
  - numpy
  - pandas
  - psutil
  - psycopg
  - scikit-learn
  - scikit-learn-intelex
  - scipy
