# docker compose -f docker/compose.yaml up --build --scale worker=4
name: genoscale

x-service: &service
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      UID: ${GENOSCALE_UID:-1000}
  init: true
  volumes:
    # One path in every container, because workers read the store themselves.
    - ${GENOSCALE_DATA:-data}:/data

# Servers listen on all of their container's interfaces; `ports` decides what the host can reach.
# The scheduler's own port stays unpublished, since it runs any code that is sent to it.
services:
  scheduler:
    <<: *service
    command: dask scheduler --host 0.0.0.0 --port 8786 --dashboard-address 0.0.0.0:8787
    ports:
      - 127.0.0.1:8787:8787
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]
      interval: 5s
      retries: 24

  worker:
    <<: *service
    command: >-
      dask worker tcp://scheduler:8786
      --nthreads ${GENOSCALE_THREADS:-2} --memory-limit ${GENOSCALE_MEMORY:-4GB}
      --no-dashboard --dashboard-address 127.0.0.1:0
    deploy:
      replicas: 2
    depends_on:
      scheduler:
        condition: service_healthy

  jupyter:
    <<: *service
    command: jupyter lab --ip 0.0.0.0 --port 8888 --no-browser
    environment:
      DASK_SCHEDULER_ADDRESS: tcp://scheduler:8786
      DASK_DISTRIBUTED__DASHBOARD__LINK: "http://127.0.0.1:{port}/status"
    ports:
      - 127.0.0.1:8888:8888
    depends_on:
      scheduler:
        condition: service_healthy

volumes:
  data:
