{{- $monitor := .Values.serviceMonitor -}}
{{- if $monitor.enabled -}}
{{- $tls := dict -}}
{{- if .Values.tls.secret -}}
  {{- /* Prometheus connects to each pod's address, which no certificate names. */ -}}
  {{- $tls = merge (deepCopy ($monitor.tlsConfig | default dict)) (dict "serverName" (include "freshberg.serviceHost" .)) -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "freshberg.metadata" (dict "root" . "labels" $monitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "freshberg.selector" . | nindent 6 }}
  endpoints:
    - port: api
      path: /metrics
      scheme: {{ include "freshberg.scheme" . }}
      interval: {{ $monitor.interval }}
      {{- /* The alert rules go by the job, which would otherwise be the Service's name. */}}
      relabelings:
        - action: replace
          targetLabel: job
          replacement: {{ quote $monitor.job }}
      {{- with $tls }}
      tlsConfig:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.auth.enabled }}
      oauth2:
        tokenUrl: {{ include "freshberg.url" . }}/v1/oauth/tokens
        clientId:
          secret:
            name: {{ quote $monitor.client.secret }}
            key: {{ quote $monitor.client.idKey }}
        clientSecret:
          name: {{ quote $monitor.client.secret }}
          key: {{ quote $monitor.client.secretKey }}
        {{- with $tls }}
        tlsConfig:
          {{- toYaml . | nindent 10 }}
        {{- end }}
      {{- end }}
{{- end }}
