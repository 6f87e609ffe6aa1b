FROM python:3.11-slim-bookworm
RUN pip install --no-cache-dir numpy==2.4.6 scipy==1.17.1 sympy==1.14.0
ENV HOME=/work OPENBLAS_NUM_THREADS=1
USER nobody
WORKDIR /work
