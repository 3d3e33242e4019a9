# Stand-ins for two of the Prometheus Operator's definitions. They have the fields that the chart
# can set, with the names and types of the operator's API reference, and refuse any other.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [selector, endpoints]
              properties:
                selector:
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: &text {type: string}}
                endpoints:
                  type: array
                  items:
                    type: object
                    properties:
                      port: *text
                      path: *text
                      scheme: {type: string, enum: [http, https]}
                      interval: {type: string, pattern: "^([0-9]+[hms])+$"}
                      relabelings:
                        type: array
                        items:
                          type: object
                          properties: {action: *text, targetLabel: *text, replacement: *text}
                      oauth2:
                        type: object
                        required: [clientId, clientSecret, tokenUrl]
                        properties:
                          tokenUrl: *text
                          clientSecret: &key
                            type: object
                            required: [key]
                            properties: {name: *text, key: *text}
                          clientId: &either
                            type: object
                            properties: {secret: *key, configMap: *key}
                          tlsConfig: &tls
                            type: object
                            properties: {serverName: *text, ca: *either}
                      tlsConfig: *tls
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: prometheusrules.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: PrometheusRule, plural: prometheusrules}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                groups:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: &text {type: string}
                      rules:
                        type: array
                        items:
                          type: object
                          required: [expr]
                          properties:
                            alert: *text
                            expr: *text
                            for: {type: string, pattern: "^([0-9]+[dhms])+$"}
                            labels: &texts {type: object, additionalProperties: *text}
                            annotations: *texts
