{# A query for a relation's `status`, `as_of` and `warning`. If the catalog does not tell them, it
   gives one row whose status is null, so that silence never passes for fresh. #}
{% macro contract(relation) %}
  {{ return(adapter.dispatch('contract', 'freshberg')(relation)) }}
{% endmacro %}


{# Trino folds names to lower case, so this may match several rows. Callers go by the worst. #}
{% macro default__contract(relation) %}
  {%- set catalog = relation.database ~ '.' if relation.database else '' -%}
  {%- if relation.database and relation.quote_policy.database -%}
    {%- set catalog = adapter.quote(relation.database) ~ '.' -%}
  {%- endif -%}
  {#- The view names a table of a named warehouse with that warehouse first. -#}
  {%- set named = var('freshberg_warehouse', none) -%}
  {%- set warehouse = named.get(relation.database) if named is mapping else named -%}
  {%- set schema = warehouse ~ '.' ~ relation.schema if warehouse else relation.schema %}
  select
    listed.status,
    listed.as_of,
    case
      when listed.status is not null then listed.warning
      else 'The view freshberg.freshness has no row for it: it is missing, hidden, a view or past --view-tables, or the var freshberg_warehouse does not name its warehouse.'
    end as warning
  from (select 1 as one) as wanted
  left join {{ catalog }}freshberg.freshness as listed
    on lower(listed.table_schema) = lower({{ freshberg.literal(schema) }})
    and lower(listed.table_name) = lower({{ freshberg.literal(relation.identifier) }})
{% endmacro %}


{# DuckDB reads no Iceberg views, but it shows the `config` that comes with a table. #}
{% macro duckdb__contract(relation) %}
  select
    config['freshness.status'] as status,
    cast(config['freshness.as-of'] as timestamptz) as as_of,
    case
      when config['freshness.status'] is not null then config['freshness.warning']
      else 'The catalog sent no contract: add Freshberg-Config: true to the extra_http_headers of its secret.'
    end as warning
  from (select 1 as one) as wanted
  left join iceberg_load_table_response({{ freshberg.literal(relation.render()) }}) on true
{% endmacro %}
