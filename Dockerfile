FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/ ./cmd/...

# yardctl beside the mysql client, for applying a topology and loading data.
FROM mysql:8.4 AS tools
COPY --from=build /out/yardctl /usr/local/bin/
ENTRYPOINT []

FROM alpine:3.22 AS proxy
RUN adduser -D -h /var/lib/switchyard switchyard
COPY --from=build /out/ /usr/local/bin/
USER switchyard
WORKDIR /var/lib/switchyard
# The default would lie beside the configuration file, where this user cannot write.
ENV SWITCHYARD_DATA_DIR=/var/lib/switchyard
# Both listeners default to loopback: to publish them, set listen and http to 0.0.0.0.
EXPOSE 15306 15000
ENTRYPOINT ["switchyard"]
CMD ["serve", "--config", "/etc/switchyard/switchyard.yaml"]
