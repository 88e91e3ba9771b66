# One image for `planloom serve` and `planloom worker`. See docs/reference/deployment.md.
FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/planloom UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-default-groups --extra all --no-install-project
COPY . .
RUN uv sync --frozen --no-default-groups --extra all --no-editable

FROM python:3.12-slim
# The embedded model needs libgomp1.
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap git libgomp1 \
    && rm -r /var/lib/apt/lists
RUN useradd --create-home --uid 1000 planloom \
    && install -d -o planloom -g planloom /data /workspace /home/planloom/.cache
COPY --from=build /opt/planloom /opt/planloom
ENV PATH=/opt/planloom/bin:$PATH PLANLOOM_HOME=/data
USER planloom
WORKDIR /workspace
EXPOSE 8000
ENTRYPOINT ["planloom"]
CMD ["serve", "--host", "0.0.0.0"]
