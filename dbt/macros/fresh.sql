{# Fails unless the table's status is among `status`, so that `dbt build` skips what reads it. #}
{% test fresh(model, status='fresh') %}
  {%- set choices = ['fresh', 'unknown', 'late', 'stale'] -%}
  {%- set text = status | join(',') if status is sequence and status is not string else status | string -%}
  {%- set accepted = modules.re.findall('[^,;|\\s]+', text | lower) -%}
  {%- if not accepted or accepted | reject('in', choices) | list -%}
    {%- do exceptions.raise_compiler_error(
        'freshberg.fresh: status "' ~ text ~ '" must list some of ' ~ choices | join(', ')) -%}
  {%- endif -%}
  {%- if execute and model is string -%}
    {%- do exceptions.raise_compiler_error('freshberg.fresh is about a whole table, and takes no `where`') -%}
  {%- endif -%}

  {%- set refusals -%}
    select * from ({{ freshberg.contract(model) }}) as contract
    where status is null or status not in ('{{ accepted | join("', '") }}')
  {%- endset -%}
  {%- do freshberg.explain(model, refusals) -%}
  {{ refusals }}
{% endtest %}
