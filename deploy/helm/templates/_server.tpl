{{/*
Turns the values into what a server is given, as JSON with three parts:

  config  its --config file
  env     its variables: text or a reference, by name
  files   the references to mount, by their paths under /etc/freshberg

The functions after this one add to such a `server` in place.
*/}}
{{- define "freshberg.server" -}}
  {{- include "freshberg.check" . -}}
  {{- $secrets := (.Files.Get "flags.yaml" | fromYaml).secret -}}
  {{- $server := dict "config" dict "env" dict "files" dict -}}
  {{- $settings := include "freshberg.settings" . | fromJson -}}
  {{- include "freshberg.addSettings" (dict "server" $server "to" $server.config "settings" $settings "secrets" $secrets) -}}

  {{- $warehouses := dict -}}
  {{- range $name, $settings := .Values.warehouses -}}
    {{- if $settings -}}
      {{- $_ := set $warehouses $name dict -}}
      {{- include "freshberg.addSettings" (dict "server" $server "to" (get $warehouses $name) "settings" $settings "secrets" $secrets) -}}
    {{- end -}}
  {{- end -}}
  {{- with $warehouses -}}
    {{- $_ := set $server.config "warehouses" . -}}
  {{- end -}}

  {{- include "freshberg.addVariables" (dict "server" $server "root" .) -}}
  {{- toJson $server -}}
{{- end -}}

{{/* The user's `settings`, with those that follow from other values. */}}
{{- define "freshberg.settings" -}}
  {{- $settings := deepCopy (.Values.settings | default dict) -}}
  {{- $ingress := .Values.ingress -}}
  {{- $_ := set $settings "warehouse" .Values.warehouse -}}
  {{- with .Values.tls.secret -}}
    {{- $_ := set $settings "tls-cert" (dict "secret" . "key" "tls.crt") -}}
    {{- $_ := set $settings "tls-key" (dict "secret" . "key" "tls.key") -}}
  {{- end -}}

  {{- /* The server's own default would be its listening address, which leads nowhere. */ -}}
  {{- if not (get $settings "public-url") -}}
    {{- $url := include "freshberg.url" . -}}
    {{- if $ingress.enabled -}}
      {{- $url = printf "%s://%s" (empty $ingress.tlsSecret | ternary "http" "https") $ingress.host -}}
    {{- end -}}
    {{- $_ := set $settings "public-url" $url -}}
  {{- end -}}

  {{- if .Values.auth.enabled -}}
    {{- $_ := set $settings "admin-secret" .Values.auth.adminSecret -}}
  {{- else -}}
    {{- $_ := set $settings "allow-anonymous" true -}}
    {{- /* Without authentication, the server answers only for the host names that it is told. */ -}}
    {{- $host := include "freshberg.serviceHost" . -}}
    {{- $hosts := list (trimSuffix ".svc" $host) $host (printf "%s.cluster.local" $host) -}}
    {{- if $ingress.enabled -}}
      {{- $hosts = append $hosts $ingress.host -}}
    {{- end -}}
    {{- with get $settings "allow-host" -}}
      {{- if kindIs "map" . -}}
        {{- fail "settings.allow-host cannot be a reference, since the chart adds names to it; write the names out" -}}
      {{- end -}}
      {{- $hosts = concat $hosts (kindIs "slice" . | ternary . (list .)) -}}
    {{- end -}}
    {{- $_ := set $settings "allow-host" $hosts -}}
  {{- end -}}
  {{- toJson $settings -}}
{{- end -}}

{{/*
Copies `settings` into the map `to`. A reference becomes a mounted file if the flag can read one,
and otherwise a variable that the config file names.
*/}}
{{- define "freshberg.addSettings" -}}
  {{- range $key, $value := .settings -}}
    {{- if kindIs "map" $value -}}
      {{- if has $key $.secrets -}}
        {{- $key = printf "%s-file" $key -}}
      {{- end -}}
      {{- if regexMatch "-file$|^tls-" $key -}}
        {{- $value = include "freshberg.addFile" (dict "server" $.server "reference" $value) -}}
      {{- else -}}
        {{- $name := printf "SETTING_%d_%s" (len $.server.env) ($key | upper | replace "-" "_") -}}
        {{- $_ := set $.server.env $name $value -}}
        {{- $value = printf "${%s}" $name -}}
      {{- end -}}
    {{- end -}}
    {{- if not (kindIs "invalid" $value) -}}
      {{- $_ := set $.to $key $value -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Mounts `reference`, and gives its path in the container. */}}
{{- define "freshberg.addFile" -}}
  {{- $path := printf "secret/%s/%s" .reference.secret .reference.key -}}
  {{- if .reference.configMap -}}
    {{- $path = printf "config-map/%s/%s" .reference.configMap .reference.key -}}
  {{- end -}}
  {{- $_ := set .server.files $path .reference -}}
  /etc/freshberg/{{ $path }}
{{- end -}}

{{- define "freshberg.addVariables" -}}
  {{- $values := .root.Values -}}
  {{- $env := .server.env -}}
  {{- /* A variable and not a setting, so that `freshberg backup` in the pod finds it too. */ -}}
  {{- $_ := set $env "FRESHBERG_DATABASE_FILE" (include "freshberg.addFile" (dict "server" .server "reference" $values.database)) -}}
  {{- if $values.aws.accessKeyId -}}
    {{- $_ := set $env "AWS_ACCESS_KEY_ID" $values.aws.accessKeyId -}}
    {{- $_ := set $env "AWS_SECRET_ACCESS_KEY" $values.aws.secretAccessKey -}}
  {{- end -}}
  {{- with $values.google.key -}}
    {{- $_ := set $env "GOOGLE_APPLICATION_CREDENTIALS" (include "freshberg.addFile" (dict "server" $.server "reference" .)) -}}
  {{- end -}}
  {{- with $values.azure.clientSecret -}}
    {{- $_ := set $env "AZURE_TENANT_ID" $values.azure.tenantId -}}
    {{- $_ := set $env "AZURE_CLIENT_ID" $values.azure.clientId -}}
    {{- $_ := set $env "AZURE_CLIENT_SECRET" . -}}
  {{- end -}}
  {{- range $name, $value := $values.env -}}
    {{- if hasKey $env $name -}}
      {{- fail (printf "env.%s is already set by another value; give one of them" $name) -}}
    {{- else if not (kindIs "invalid" $value) -}}
      {{- $_ := set $env $name $value -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
