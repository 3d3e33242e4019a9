{{- if .Values.prometheusRule.enabled -}}
{{- $job := printf "job=%q" .Values.serviceMonitor.job -}}
{{- $rules := .Files.Get "alerts.yaml" | replace `job="freshberg"` $job | fromYaml -}}
{{- if not $rules.groups -}}
  {{- fail "the chart's alerts.yaml has no rules: it is a link to deploy/alerts.yaml, so copy that file over it" -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "freshberg.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- toYaml $rules | nindent 2 }}
{{- end }}
