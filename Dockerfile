FROM python:3.11-slim

RUN useradd --create-home --uid 1000 thetastream
WORKDIR /app
COPY . .
RUN pip install --no-cache-dir -c constraints.txt .

USER thetastream
WORKDIR /home/thetastream
ENV NUMBA_CACHE_DIR=/home/thetastream/kernels PYTHONUNBUFFERED=1
# Compiles the kernels into the image, so that a worker need not at each start.
RUN python -c "import thetastream.workers.worker"

CMD ["thetastream", "worker"]
