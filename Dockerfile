# The broker from its Debian package. See docs/installing.md.
FROM debian:12-slim AS build
COPY . /src
RUN /src/dev package

FROM debian:12-slim
COPY --from=build /src/build/winnow_*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/winnow_*.deb \
    && rm -rf /tmp/winnow_*.deb /var/lib/apt/lists/*
USER winnow
WORKDIR /var/lib/winnow
VOLUME /var/lib/winnow
EXPOSE 6650 5672 8080
ENTRYPOINT ["winnow"]
CMD ["serve", "--config", "/etc/winnow/winnow.ini"]
