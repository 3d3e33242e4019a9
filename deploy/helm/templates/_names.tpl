{{- define "freshberg.name" -}}
  {{- $name := .Release.Name -}}
  {{- if not (contains "freshberg" $name) -}}
    {{- $name = printf "%s-freshberg" $name -}}
  {{- end -}}
  {{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "freshberg.serviceAccount" -}}
  {{- .Values.serviceAccount.name | default (include "freshberg.name" .) -}}
{{- end -}}

{{- define "freshberg.serviceHost" -}}
  {{- include "freshberg.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "freshberg.scheme" -}}
  {{- if .Values.tls.secret }}https{{ else }}http{{ end -}}
{{- end -}}

{{- define "freshberg.url" -}}
  {{- include "freshberg.scheme" . }}://{{ include "freshberg.serviceHost" . }}:{{ .Values.service.port -}}
{{- end -}}

{{/* The digest if there is one, or else the tag. */}}
{{- define "freshberg.imageVersion" -}}
  {{- .Values.image.digest | default .Values.image.tag | default .Chart.AppVersion -}}
{{- end -}}

{{- define "freshberg.image" -}}
  {{- .Values.image.repository }}{{ if .Values.image.digest }}@{{ else }}:{{ end -}}
  {{- include "freshberg.imageVersion" . -}}
{{- end -}}

{{- define "freshberg.selector" -}}
app.kubernetes.io/name: freshberg
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* An object's metadata. Takes `root`, and optionally `name`, `labels` and `annotations`. */}}
{{- define "freshberg.metadata" -}}
{{- $labels := include "freshberg.selector" .root | fromYaml -}}
{{- $_ := set $labels "app.kubernetes.io/managed-by" .root.Release.Service -}}
{{- $_ := set $labels "helm.sh/chart" (printf "freshberg-%s" .root.Chart.Version | replace "+" "_") -}}
name: {{ .name | default (include "freshberg.name" .root) | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge $labels (.labels | default dict) | toYaml | nindent 2 }}
{{- with .annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* The service account's annotations, from which each cloud learns whom a pod acts as. */}}
{{- define "freshberg.identity" -}}
  {{- $annotations := deepCopy (.Values.serviceAccount.annotations | default dict) -}}
  {{- with .Values.aws.roleArn -}}
    {{- $_ := set $annotations "eks.amazonaws.com/role-arn" . -}}
  {{- end -}}
  {{- with .Values.google.serviceAccount -}}
    {{- $_ := set $annotations "iam.gke.io/gcp-service-account" . -}}
  {{- end -}}
  {{- if include "freshberg.hasAzureIdentity" . -}}
    {{- $_ := set $annotations "azure.workload.identity/client-id" .Values.azure.clientId -}}
    {{- with .Values.azure.tenantId -}}
      {{- $_ := set $annotations "azure.workload.identity/tenant-id" . -}}
    {{- end -}}
  {{- end -}}
  {{- toYaml $annotations -}}
{{- end -}}

{{- define "freshberg.hasAzureIdentity" -}}
  {{- if and .Values.azure.clientId (not .Values.azure.clientSecret) }}true{{ end -}}
{{- end -}}
