{{/*
The rules that values.schema.json could only state with an obscure message. A message here never
quotes a value, which may be a secret in the wrong place.
*/}}
{{- define "freshberg.check" -}}
  {{- include "freshberg.checkRequired" .Values -}}
  {{- include "freshberg.checkClouds" . -}}
  {{- include "freshberg.checkMonitoring" .Values -}}
  {{- $flags := .Files.Get "flags.yaml" | fromYaml -}}
  {{- include "freshberg.checkSettings" (dict "path" "settings" "settings" .Values.settings "flags" $flags) -}}
  {{- range $name, $settings := .Values.warehouses -}}
    {{- include "freshberg.checkWarehouse" (dict "name" $name "settings" $settings "flags" $flags) -}}
  {{- end -}}
  {{- range $name, $value := .Values.env -}}
    {{- include "freshberg.checkVariable" (dict "name" $name "value" $value "flags" $flags) -}}
  {{- end -}}
  {{- range $label, $_ := include "freshberg.selector" . | fromYaml -}}
    {{- if hasKey ($.Values.podLabels | default dict) $label -}}
      {{- fail (printf "podLabels cannot change %s: the Deployment finds its pods by it" $label) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- define "freshberg.checkRequired" -}}
  {{- if not .image.repository -}}
    {{- fail "image.repository is required: no image is published, so build one from deploy/Dockerfile and push it" -}}
  {{- end -}}
  {{- if and (eq .image.tag "latest") (not .image.digest) -}}
    {{- fail "image.tag cannot be latest: one new pod could then migrate the database under the old ones; give each build its own tag" -}}
  {{- end -}}
  {{- if not .database.secret -}}
    {{- fail "database.secret is required: name the Secret that holds the URL of an external PostgreSQL" -}}
  {{- end -}}
  {{- if not .warehouse -}}
    {{- fail "warehouse is required: give an s3://, gs:// or abfss:// location" -}}
  {{- end -}}
  {{- include "freshberg.checkText" (dict "path" "warehouse" "text" .warehouse) -}}
  {{- include "freshberg.checkLocation" (dict "path" "warehouse" "text" .warehouse) -}}
  {{- if and .auth.enabled (not .auth.adminSecret.secret) -}}
    {{- fail "auth.adminSecret.secret is required: name the Secret that holds the secret of the client admin" -}}
  {{- end -}}
  {{- if and .ingress.enabled (not .ingress.host) -}}
    {{- fail "ingress.host is required with ingress.enabled" -}}
  {{- end -}}
{{- end -}}

{{- define "freshberg.checkClouds" -}}
  {{- $aws := .Values.aws -}}
  {{- $azure := .Values.azure -}}
  {{- if ne (empty $aws.accessKeyId) (empty $aws.secretAccessKey) -}}
    {{- fail "aws.accessKeyId and aws.secretAccessKey go together; give both, or neither" -}}
  {{- end -}}
  {{- if and $aws.roleArn $aws.accessKeyId -}}
    {{- fail "aws.roleArn would go unused, since the server prefers aws.accessKeyId; give one of them" -}}
  {{- end -}}
  {{- if and .Values.google.serviceAccount .Values.google.key -}}
    {{- fail "google.serviceAccount would go unused, since the server prefers google.key; give one of them" -}}
  {{- end -}}
  {{- if and $azure.clientSecret (not (and $azure.clientId $azure.tenantId)) -}}
    {{- fail "azure.clientSecret needs azure.clientId and azure.tenantId" -}}
  {{- end -}}
  {{- if and $azure.tenantId (not $azure.clientId) -}}
    {{- fail "azure.tenantId needs azure.clientId" -}}
  {{- end -}}
  {{- if not .Values.serviceAccount.create -}}
    {{- if not .Values.serviceAccount.name -}}
      {{- fail "serviceAccount.name is required when serviceAccount.create is false" -}}
    {{- end -}}
    {{- with include "freshberg.identity" . | fromYaml -}}
      {{- fail (printf "serviceAccount.create is false, so the chart cannot annotate the account with %s; do that yourself, and leave the value out" (keys . | sortAlpha | join ", ")) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- define "freshberg.checkMonitoring" -}}
  {{- if and .serviceMonitor.enabled .auth.enabled (not .serviceMonitor.client.secret) -}}
    {{- fail "serviceMonitor.client.secret is required, since /metrics needs a token: name the Secret of a client that has monitor on the catalog" -}}
  {{- end -}}
{{- end -}}

{{/* Takes `name`, `settings` and `flags`. */}}
{{- define "freshberg.checkWarehouse" -}}
  {{- if not (kindIs "invalid" .settings) -}}
    {{- $path := printf "warehouses.%s" .name -}}
    {{- if or (has .name (list "default" "freshberg" "namespaces")) (not (regexMatch "^[A-Za-z0-9_-]{1,63}$" .name)) -}}
      {{- fail (printf "%s: a name has up to 63 letters, digits, - and _, and is not default, freshberg or namespaces" $path) -}}
    {{- end -}}
    {{- include "freshberg.checkSettings" (dict "path" $path "settings" .settings "flags" .flags "isNamed" true) -}}
    {{- if eq (empty .settings.warehouse) (empty .settings.follow) -}}
      {{- fail (printf "%s needs either warehouse or follow, and not both" $path) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Takes `path`, `settings`, `flags` and, for a named warehouse, `isNamed`. */}}
{{- define "freshberg.checkSettings" -}}
  {{- range $key, $value := .settings -}}
    {{- $path := printf "%s.%s" $.path $key -}}
    {{- $flag := $key -}}
    {{- if has (trimSuffix "-file" $key) $.flags.secret -}}
      {{- $flag = trimSuffix "-file" $key -}}
    {{- end -}}
    {{- if $.isNamed -}}
      {{- if not (has $flag $.flags.warehouse) -}}
        {{- fail (printf "%s is not a setting of a warehouse; docs/operate/warehouses.md lists those" $path) -}}
      {{- end -}}
    {{- else if hasKey $.flags.chart $flag -}}
      {{- fail (printf "%s is the chart's to set; use the value %s" $path (get $.flags.chart $flag)) -}}
    {{- else if not (has $flag (concat $.flags.server $.flags.warehouse)) -}}
      {{- fail (printf "%s is not a flag of freshberg serve; docs/operate/configuration.md lists those" $path) -}}
    {{- end -}}
    {{- if kindIs "invalid" $value -}}
    {{- else if has $key $.flags.secret -}}
      {{- include "freshberg.checkSecret" (dict "path" $path "value" $value) -}}
    {{- else if kindIs "map" $value -}}
      {{- include "freshberg.checkReference" (dict "path" $path "value" $value) -}}
    {{- else -}}
      {{- range kindIs "slice" $value | ternary $value (list $value) -}}
        {{- $item := dict "path" $path "text" (toString .) -}}
        {{- include "freshberg.checkText" $item -}}
        {{- if has $key (list "warehouse" "allow-location") -}}
          {{- include "freshberg.checkLocation" $item -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Takes `name`, `value` and `flags`. A flag's variable would beat the file, and skip its checks. */}}
{{- define "freshberg.checkVariable" -}}
  {{- $path := printf "env.%s" .name -}}
  {{- $flag := trimPrefix "FRESHBERG_" .name | lower | replace "_" "-" -}}
  {{- $known := concat .flags.server .flags.warehouse (keys .flags.chart) -}}
  {{- if and (hasPrefix "FRESHBERG_" .name) (or (has $flag $known) (has (trimSuffix "-file" $flag) $known)) -}}
    {{- $instead := get .flags.chart (trimSuffix "-file" $flag) | default (printf "settings.%s" $flag) -}}
    {{- fail (printf "%s is a flag; use the value %s" $path $instead) -}}
  {{- else if kindIs "invalid" .value -}}
  {{- else if regexMatch "(SECRET|PASSWORD|TOKEN|CREDENTIAL|_KEY)$" .name -}}
    {{- include "freshberg.checkSecret" (dict "path" $path "value" .value) -}}
  {{- else if kindIs "map" .value -}}
    {{- include "freshberg.checkReference" (dict "path" $path "value" .value) -}}
  {{- else -}}
    {{- include "freshberg.checkText" (dict "path" $path "text" .value) -}}
  {{- end -}}
{{- end -}}

{{- define "freshberg.checkSecret" -}}
  {{- if not (and (kindIs "map" .value) .value.secret) -}}
    {{- fail (printf "%s is a secret, and values are no place for one; write {secret: NAME, key: KEY}" .path) -}}
  {{- end -}}
  {{- include "freshberg.checkReference" . -}}
{{- end -}}

{{- define "freshberg.checkReference" -}}
  {{- if eq (empty .value.secret) (empty .value.configMap) -}}
    {{- fail (printf "%s needs either secret or configMap, and not both" .path) -}}
  {{- end -}}
{{- end -}}

{{- define "freshberg.checkText" -}}
  {{- if regexMatch "://[^/@]*:[^/@]*@" .text -}}
    {{- fail (printf "%s is a URL with a password, and values are no place for one; put it in a Secret" .path) -}}
  {{- end -}}
{{- end -}}

{{- define "freshberg.checkLocation" -}}
  {{- if not (regexMatch "^(s3[an]?|gs|abfss?|wasbs?)://[^/]" .text) -}}
    {{- fail (printf "%s must be an s3://, gs:// or abfss:// location: a local folder is neither shared by the pods nor kept" .path) -}}
  {{- end -}}
{{- end -}}
