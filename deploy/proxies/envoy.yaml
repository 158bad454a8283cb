# Envoy in front of two gateways. Change the addresses and the certificate: docs/operators/proxies.md.
# No Envoy has ever read this file. Check it first: envoy --mode validate --config-path envoy.yaml
static_resources:
  listeners:
    - name: players
      address:
        socket_address: { address: "::", port_value: 443, ipv4_compat: true }
      socket_options:
        - description: TCP_USER_TIMEOUT, in ms, which drops a client that has gone silent
          level: 6
          name: 18
          int_value: 4000
          state: STATE_PREBIND
      filter_chains:
        - transport_socket:
            name: envoy.transport_sockets.tls
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
              common_tls_context:
                alpn_protocols: [h2, http/1.1]
                tls_certificates:
                  - certificate_chain: { filename: /etc/cardclash/server.crt }
                    private_key: { filename: /etc/cardclash/server.key }
          filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: players
                # Adds the client's address to X-Forwarded-For.
                use_remote_address: true
                request_headers_timeout: 10s
                # It counts silence in both directions, and a stream has a heartbeat every 5 s.
                stream_idle_timeout: 60s
                upgrade_configs: [{ upgrade_type: websocket }]
                route_config:
                  virtual_hosts:
                    - name: cardclash
                      domains: ["*"]
                      retry_policy: { retry_on: "connect-failure,refused-stream", num_retries: 2 }
                      # The default timeout would end every stream after 15 s.
                      routes:
                        # gRPC, but not gRPC-Web.
                        - match: { prefix: /, grpc: {} }
                          route: { cluster: grpc, timeout: 0s }
                        - match: { prefix: / }
                          route: { cluster: web, timeout: 0s }
                http_filters:
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: web
      connect_timeout: 1s
      # Each stream counts as a request, and the default allows 1,024.
      circuit_breakers:
        thresholds: [{ max_connections: 60000, max_pending_requests: 60000, max_requests: 60000 }]
      health_checks:
        - http_health_check: { path: /readyz }
          interval: 1s
          no_traffic_interval: 1s
          timeout: 2s
          unhealthy_threshold: 3
          healthy_threshold: 1
      load_assignment:
        cluster_name: web
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address: { socket_address: { address: 10.0.0.11, port_value: 8080 } }
                  health_check_config: { port_value: 9464 }
              - endpoint:
                  address: { socket_address: { address: 10.0.0.12, port_value: 8080 } }
                  health_check_config: { port_value: 9464 }

    - name: grpc
      connect_timeout: 1s
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            # As many as the gateway takes on one connection.
            http2_protocol_options: { max_concurrent_streams: 1000 }
      circuit_breakers:
        thresholds: [{ max_connections: 60000, max_pending_requests: 60000, max_requests: 60000 }]
      health_checks:
        - grpc_health_check: {}
          interval: 1s
          no_traffic_interval: 1s
          timeout: 2s
          unhealthy_threshold: 3
          healthy_threshold: 1
      load_assignment:
        cluster_name: grpc
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address: { socket_address: { address: 10.0.0.11, port_value: 50051 } }
              - endpoint:
                  address: { socket_address: { address: 10.0.0.12, port_value: 50051 } }
