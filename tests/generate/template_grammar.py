"""The forms from which `templates.py` builds templates. «kind» stands for any text of that kind.

The variables are those of tests/recorded/templates/variables.yml.
"""

from __future__ import annotations


def forms(text: str) -> list[str]:
    """Forms are divided by ` ¦ ` or a new line; ⏎ stands for a new line within one."""
    return [form.replace("⏎", "\n") for line in text.strip().splitlines() for form in line.strip().split(" ¦ ")]


VALUE_TYPES = ["str", "str", "int", "float", "bool", "list", "ints", "words", "records", "dict", "date", "odd"]

LEAVES = {
    "str": forms(r"""
        '' ¦ 'a' ¦ 'b' ¦ ' ' ¦ ',' ¦ 'Hello World' ¦ "it's" ¦ '  pad  ' ¦ 'a,b,,c' ¦ '10' ¦ '-3.5' ¦ '0x1F' ¦ '1_000'
        'yes' ¦ '1e3' ¦ 'null' ¦ '2024-01-02' ¦ 'a: b' ¦ '- x' ¦ '#x' ¦ 'é世ß' ¦ 'a\nb' ¦ '<b>x & "y"</b>'
        'foo_bar-baz 9lives' ¦ '~' ¦ name ¦ lines ¦ prose ¦ spaced ¦ control ¦ emoji ¦ rendered ¦ unsafe ¦ «path»
        «url» ¦ «version» ¦ text_blocks[«small»]
    """),
    "path": forms(r"""
        '/etc/ssh/sshd_config' ¦ 'a/b/../c/' ¦ '//x//y' ¦ '/' ¦ '.bashrc' ¦ 'x.tar.gz' ¦ '../..' ¦ 'C:\dir\f.txt'
        '\\srv\sh\d\f'
    """),
    "url": forms("""
        'https://u:p@Example.com:8080/a/b?x=1&y=2#f' ¦ 'http://[::1]/' ¦ 'file:///x' ¦ 'urn:a:b' ¦ 'a%20b+c%C3%A9'
        'see (www.example.org), me@example.com.'
    """),
    "version": forms("""
        '1.2' ¦ '1.2.0' ¦ '1.10.3' ¦ '1.2a1' ¦ '1.2.0-rc.1' ¦ '2.0.0+b5' ¦ '1.0.post1' ¦ '20.04' ¦ 2 ¦ 1.2
    """),
    "int": forms("0 ¦ 1 ¦ 2 ¦ 3 ¦ 7 ¦ -1 ¦ -7 ¦ 42 ¦ 255 ¦ 0x10 ¦ 1_024 ¦ port ¦ computed ¦ true"),
    "huge": forms("1234567 ¦ 9223372036854775807 ¦ big ¦ -big ¦ «int»"),
    "small": forms("0 ¦ 1 ¦ 2 ¦ 3 ¦ 4 ¦ 5 ¦ -1 ¦ -2"),
    "count": forms("1 ¦ 2 ¦ 3"),
    "width": forms("1 ¦ 5 ¦ 8 ¦ 11 ¦ 20 ¦ 31"),
    "float": forms("0.0 ¦ 0.5 ¦ 1.5 ¦ 2.5 ¦ -2.675 ¦ 1e16 ¦ 1.5e-7 ¦ 1234.5678 ¦ 100.0 ¦ ratio"),
    "number": forms("«int» ¦ «float» ¦ «huge»"),
    "bool": forms("true ¦ false ¦ True ¦ enabled"),
    "flag": forms("true ¦ false"),
    "list": forms("[] ¦ mixed ¦ nested ¦ (1, 'a') ¦ [none, ''] ¦ half_list ¦ with_omit ¦ «ints» ¦ «words» ¦ «records»"),
    "ints": forms("[3, 1, 2] ¦ [8, 0, 16, 8, -1] ¦ ports ¦ [100, 9, 1025, 33, 64, 7, 2] ¦ [1]"),
    "words": forms("['b', 'A', 'a', 'C'] ¦ packages ¦ ['x'] ¦ ['10', '9', '']"),
    "records": forms("users ¦ [{'name': 'z', 'uid': 1}, {'name': 'Y'}]"),
    "dict": forms("{} ¦ {'a': 1, 'B': [2]} ¦ settings ¦ overrides ¦ odd_keys ¦ half ¦ users[0] ¦ result"),
    "date": forms("day ¦ moment ¦ zoned ¦ ('2023-12-31 23:59:58' | to_datetime)"),
    "odd": forms("none ¦ nothing ¦ nope ¦ nope.a ¦ indirect ¦ broken ¦ settings.missing ¦ ports[9]"),
    "key": forms("'a' ¦ 'name' ¦ 'uid' ¦ 'groups' ¦ 'db' ¦ 'list' ¦ 'good' ¦ 'bad' ¦ 0 ¦ 'missing'"),
    "attribute": forms("'name' ¦ 'uid' ¦ 'groups' ¦ 'groups.0' ¦ 'shell' ¦ 'admin'"),
    "pattern": forms(r"""
        'a' ¦ '^' ¦ '$' ¦ '(.*)' ¦ '\s+' ¦ '(\w)(\w)?' ¦ '(?P<n>\d+)' ¦ '[aeiou]' ¦ '(?<=o).' ¦ '^\W*(\w+)' ¦ 'l*'
        '\b' ¦ '('
    """),
    "replacement": forms(r"'' ¦ '-' ¦ '<\1>' ¦ '\g<0>\g<0>' ¦ '\n' ¦ '$1' ¦ '\\'"),
    "percent": forms("""
        '%s' ¦ '%r' ¦ '%5s|' ¦ '%-6.2s|' ¦ '%d' ¦ '%05d' ¦ '%+.3d' ¦ '%#x' ¦ '%04o' ¦ '%.2f' ¦ '%8.3e' ¦ '%g' ¦ '%#.3g'
        '%a%%'
    """),
    "spec": forms("""
        '{}' ¦ '{!r}' ¦ '{0}{0}' ¦ '{:>8}' ¦ '{:*^9}' ¦ '{:<05}' ¦ '{:,}' ¦ '{:010,d}' ¦ '{:#_b}' ¦ '{:+.2f}' ¦ '{:.3}'
        '{:.1%}' ¦ '{:e}' ¦ '{:=8}' ¦ '{:X}' ¦ '{{{}}}' ¦ '{0[0]}' ¦ '{:012,.1f}' ¦ '{:G}'
    """),
    "comparison": forms("== ¦ != ¦ < ¦ <= ¦ > ¦ >="),
    "arithmetic": forms("+ ¦ - ¦ * ¦ / ¦ // ¦ %"),
    "type_test": forms("""
        defined ¦ undefined ¦ none ¦ string ¦ number ¦ integer ¦ float ¦ boolean ¦ mapping ¦ sequence ¦ iterable ¦ true
        false ¦ truthy ¦ falsy ¦ truthy(convert_bool=true) ¦ lower ¦ upper ¦ callable ¦ nan ¦ url ¦ uri ¦ urn ¦ escaped
    """),
    "set_filter": forms("union ¦ intersect ¦ difference ¦ symmetric_difference"),
    "list_merge": forms("'replace' ¦ 'keep' ¦ 'append' ¦ 'prepend' ¦ 'append_rp' ¦ 'prepend_rp'"),
    "yaml_option": forms("""
        indent=«count» ¦ width=«width» ¦ default_flow_style=«flag» ¦ explicit_start=true ¦ explicit_end=true
        sort_keys=false ¦ default_style='"' ¦ default_style="'" ¦ canonical=true ¦ default_style='|' ¦ default_style='>'
        width=20, default_style='>'
    """),
    "json_option": forms("indent=«small» ¦ sort_keys=«flag» ¦ ensure_ascii=false ¦ separators=(',', ':')"),
    "time_format": forms("""
        '%Y-%m-%d' ¦ '%H:%M:%S.%f %z %Z' ¦ '%a %b %e %j %%' ¦ '%-d/%-m/%y %I%p' ¦ '%c' ¦ '%F %T %V %Q'
    """),
    "ip": forms("""
        '192.168.1.5' ¦ '192.168.1.5/24' ¦ '10.0.0.0/8' ¦ '10.1.2.3/255.255.0.0' ¦ '8.8.8.8/32' ¦ '10.0.0.2/31'
        '10.0.0.1/30' ¦ '10.0.0.3/30' ¦ '127.0.0.1' ¦ '169.254.3.1/16' ¦ '224.0.0.9' ¦ '255.255.255.0' ¦ '64.0.0.0/2'
        '192.168.1.64/26' ¦ '::1' ¦ 'FE80::0001/64' ¦ '2001:db8::/32' ¦ '2a00:1450::5/127' ¦ '2002:c000:204::1/48'
        '::ffff:1.2.3.4' ¦ 3232235777 ¦ '167772160/8' ¦ 'host' ¦ '' ¦ '1.2.3' ¦ '1.2.3.4/33'
    """),
    "ip_query": [
        repr(query)
        for query in str.split("""
            address address/prefix bool broadcast cidr first_usable host hostmask int ip/prefix ip_netmask ipv4 ipv6
            last_usable link-local loopback multicast net next_usable netmask network network/prefix network_netmask
            network_wildcard peer prefix previous_usable private public range_usable revdns size size_usable type
            unicast version wrap 6to4 10.0.0.0/8 fe80::/10 nope
        """)
    ],
    "prefix": forms("0 ¦ 8 ¦ 20 ¦ 24 ¦ 28 ¦ 32 ¦ 48 ¦ 128"),
    "field": forms("""
        users ¦ users ¦ settings ¦ nested ¦ ports ¦ name ¦ uid ¦ groups ¦ shell ¦ admin ¦ db ¦ @ ¦ * ¦ [0] ¦ [] ¦ "list"
    """),
    "json": forms('`1000` ¦ `true` ¦ `bob` ¦ `"dev"` ¦ `[]` ¦ `null` ¦ `0` ¦ `-1.5`'),
    "query": forms("«field» ¦ users[*].«field» ¦ users[«small»] ¦ settings.«field»"),
    "query_function": forms("""
        abs ¦ avg ¦ ceil ¦ keys ¦ length ¦ max ¦ min ¦ reverse ¦ sort ¦ sum ¦ to_array ¦ to_string ¦ to_number ¦ type
        values
    """),
    "gap": ["", "", " ", "\n", "\n\n", "  \n  ", "\t", "\r\n"],
    "open": forms("{% ¦ {% ¦ {%- ¦ {%+"),
    "close": forms("%} ¦ %} ¦ -%} ¦ +%}"),
    "header": forms("""
        #jinja2: lstrip_blocks: True⏎ ¦ #jinja2:trim_blocks:False⏎
        #jinja2: keep_trailing_newline: True, lstrip_blocks: True⏎
    """),
    "loop_field": forms("""
        index ¦ index0 ¦ revindex ¦ first ¦ last ¦ length ¦ depth ¦ previtem | d('-') ¦ nextitem | d('-')
        cycle('o', 'e') ¦ changed(x)
    """),
    "body": forms("""
        «gap»text«gap» ¦ «gap» ¦ {{ x | d('no x') }} ¦ {{ «any» }} ¦ «gap»{{- «any» -}}«gap» ¦ «gap»{# c #}«gap»
    """),
}

GRAMMAR = {
    "collection": forms("""
        {{ «ip» | ansible.utils.ipaddr(«ip_query») }} ¦ {{ «ip» | ansible.utils.ipaddr(«ip_query») }}
        {{ «ip» | ansible.utils.ipaddr(«small») }} ¦ {{ [«ip», «ip», none] | ansible.utils.ipaddr }}
        {{ [«ip», «ip»] | ansible.utils.ipv4(«ip_query») }} ¦ {{ «ip» | ansible.utils.ipv6 }}
        {{ [«ip» ~ '', [«ip»]] | map('ansible.utils.ipwrap') }} ¦ {{ «ip» | ansible.utils.ipmath(«small») }}
        {{ «ip» | ansible.utils.nthhost(«small») }} ¦ {{ «ip» | ansible.utils.ipsubnet(«prefix») }}
        {{ «ip» | ansible.utils.ipsubnet(«prefix», «small») }}
        {{ '10.0.0.3/30' | ansible.utils.ipsubnet('10.0.0.0/' ~ «prefix») }}
        {{ «ip» | ansible.utils.next_nth_usable(«small») }} ¦ {{ «ip» | ansible.utils.previous_nth_usable(«small») }}
        {{ «ip» | ansible.utils.network_in_network(«ip») }} ¦ {{ «ip» | ansible.utils.network_in_usable(«ip») }}
        {{ query('community.general.flattened', nested, [[' a '], mixed], «path», «ints») }}
        {{ half | json_query('good') }} ¦ {{ data | to_json | from_json | json_query('«query»') }}
        {{ data | to_json | from_json | json_query('«query»') }}
        {{ data | to_json | from_json | community.general.json_query('«query»') }}
    """),
    "query": forms("""
        «query».«field» ¦ «query»[«small»] ¦ «query»[«small»:] ¦ «query»[::«small»].«field» ¦ «query»[]
        «query»[*].«query» ¦ «query» | «query» ¦ users[?«field» «comparison» «json»].«query» ¦ «query»[?«query»]
        «query» || «query» ¦ «query» && «query» ¦ !(«query») ¦ («query») ¦ «query».{z: «query», a: «field»}
        «query».[«query», «field»] ¦ «query_function»(«query») ¦ «query».«query_function»(@)
        merge(settings, {a: «query»}) ¦ sort_by(users, &«field») ¦ max_by(«query», &«field») ¦ map(&«query», «query»)
        contains(«query», «json») ¦ join(`-`, «query») ¦ not_null(«query», «json»)
        users[?starts_with(«field», «json»)]
    """),
    "template": forms("""
        {{ «any» }} ¦ {{ «any» }} ¦ {{ «any» }} ¦ {{ «str» }} ¦ {{ «str» }} ¦ {{ «list» }} ¦ <{{ «any» }}>
        {{ «odd» | d('caught') }} ¦ «body» ¦ «body»«gap» ¦ «header»«body»«gap»
        «gap»{% extends 'base.j2' %}«gap»{% block main %}«body»{{ super() }}{% endblock %}
    """),
    "body": forms("""
        «body»«body» ¦ «gap»«open» if «any» «close»«body»«open» endif «close»«gap»
        {% if «bool» %}«body»{% elif «bool» %}«body»{% else %}«body»{% endif %}
        «gap»«open» for x in «list» «close»«body»{{ loop.«loop_field» }}«open» endfor «close»«gap»
        {% for x in «ints» if x > «small» %}{{ loop.«loop_field» }}«body»{% else %}none{% endfor %}
        {% for k, x in «dict».items() %}{{ k }}=«body»{% endfor %} ¦ {% for x in «any» %}«body»{% endfor %}
        {% for x in nested recursive %}{{ loop(x) if x is sequence else loop.depth }}{% endfor %}
        {% set x = «any» %}«body» ¦ {% set x, y = «list» %}{{ y }}
        {% set x %}«body»{% endset %}{{ x | type_debug }}{{ x }} ¦ {% set x | upper %}«body»{% endset %}{{ x }}
        {% with x = «any» %}«body»{% endwith %}«body» ¦ {% filter trim | indent(2, true) %}«body»{% endfilter %}
        «gap»«open» raw %}«body»«open» endraw «close»«gap»
        {% macro m(x, y=«int») %}«body»{{ y }}{% endmacro %}{{ m(«any») }}
        {% macro m() %}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1, k=«any») }}
        {% macro m() %}[{{ caller(«any») }}]{% endmacro %}{% call(x) m() %}«body»{% endcall %}
        {% set n = namespace(v=0) %}{% for x in «ints» %}{% set n.v = n.v + x %}{% endfor %}{{ n.v }}
        {% set l = «list» %}{{ l.append(«any») }}{{ l }} ¦ {% set l = «list» %}{{ l.pop(«small») }}{{ l }}
        {% set l = «list» %}{{ l.insert(«small», 0) }}{{ l.reverse() }}{{ l }}
        {% set l = «list» %}{{ l.extend(«list») }}{{ l.sort() }}{{ l }}
        {% set d = «dict» %}{{ d.update(«dict») }}{{ d }}
        {% set d = «dict» %}{{ d.pop(«key», 0) }}{{ d.setdefault(«key», 1) }}{{ d }}
        {% set d = settings.copy() %}{{ d.list.append(«int») }}{{ settings.list }}
        {% set x = «any» %}{% include 'part.j2' %}«gap» ¦ {% from 'macros.j2' import wrap %}{{ wrap(«any») }}
    """),
    "str": forms("""
        «str» + «str» ¦ «any» ~ «any» ¦ «str» * «small» ¦ «str»[«small»] ¦ «str»[«small»:«small»] ¦ «str»[::«small»]
        «percent» % «any» ¦ «percent» % «number» ¦ «percent» | format(«number») ¦ «spec».format(«any»)
        «spec».format(«number») ¦ '%(a)s' % «dict» ¦ «any» | string ¦ «any» | type_debug ¦ «any» | default(«any»)
        «any» | d(«any», true) ¦ «any» | ternary(«any», «any») ¦ «any» if «any» else «any» ¦ «any» or «any»
        «any» and «any» ¦ «any» | mandatory ¦ «dict»[«key»] ¦ «dict».get(«key», «any») ¦ «str» | upper ¦ «str» | lower
        «str» | capitalize ¦ «str» | title ¦ «str» | trim ¦ «str» | trim(«str») ¦ «str» | reverse
        «str» | replace(«str», «str») ¦ «str» | center(«width») ¦ «str» | indent(«small», «flag», «flag»)
        «str» | quote ¦ «any» | pprint ¦ «str» | truncate(«width», «flag», leeway=«small»)
        «str» | wordwrap(«width», «flag», break_on_hyphens=«flag») ¦ «str» | comment
        «str» | comment('cblock', prefix_count=«small») ¦ «str» | comment(decoration='; ', postfix='')
        «str» | escape ~ '' ¦ «str» | striptags ¦ «any» | urlencode ¦ «str» | urldecode ¦ «str» | urlize
        «dict» | xmlattr ¦ «str» | b64encode ¦ «str» | b64encode | b64decode ¦ «str» | b64encode('utf-16-le')
        «any» | hash('md5') ¦ «str» | to_uuid ¦ «str» | regex_replace(«pattern», «replacement»)
        «str» | regex_replace(«pattern», «replacement», multiline=true, count=«count»)
        «str» | regex_search(«pattern», ignorecase=«flag») ¦ «str» | regex_escape ¦ «str» | basename ¦ «path» | dirname
        «path» | normpath ¦ «path» | win_basename ¦ «path» | win_dirname ¦ [«path», «path»] | path_join
        [«path», «path»] | commonpath ¦ '/a/b' | relpath('/a/' ~ «path») ¦ «str».strip(«str») ¦ «str».rstrip()
        «str».title() ¦ «str».swapcase() ¦ «str».zfill(«width») ¦ «str».ljust(«width», '.')
        «str».replace(«str», «str», «small») ¦ «str».join(«words») ¦ «str».removeprefix(«str»)
        «str».expandtabs(«small») ¦ «str».casefold() ¦ «list» | join(«str») ¦ «records» | join(',', «attribute»)
        «list» | first ¦ «list» | last ¦ «list» | min ¦ «list» | max ¦ «list»[«small»] ¦ «any» | to_json
        «any» | to_json(«json_option») ¦ «any» | to_nice_json ¦ «any» | tojson ~ '' ¦ «any» | to_yaml
        «any» | to_nice_yaml ¦ «any» | to_yaml(«yaml_option»)
        {«str»: «any», 'k': [«str», {'z': «str»}]} | to_nice_yaml(«yaml_option») ¦ [«str», «str», [«any»]] | to_yaml
        «number» | human_readable(«flag») ¦ «number» | filesizeformat(«flag») ¦ «date».strftime(«time_format»)
        «date».isoformat() ¦ '%F %T' | strftime(«number» + 0, true) ¦ («date» - «date») | string
        «list» | random(seed='s' ~ «str») ¦ lookup('items', «list», «any»)
    """),
    "int": forms("""
        «huge» «arithmetic» «huge» ¦ «int» ** «small» ¦ -«int» ¦ +«int» ¦ «any» | int ¦ «str» | int(-1, 16)
        «any» | length ¦ «number» | abs ¦ «ints» | sum ¦ «records» | sum('uid') ¦ «str» | wordcount
        «str».find(«str», «small») ¦ «str».rfind(«str») ¦ «str».count(«str») ¦ «list».index(«any»)
        («int», «str», 1).count(«int») ¦ «huge» | random(seed='s' ~ «str») ¦ 60 | random(«small», «small», «count»)
        «huge» | round(«small») ¦ («number» ~ ' MB') | human_to_bytes ¦ «date».year ¦ («date» - «date»).days
        port.__and__(«width») ¦ «date».weekday()
    """),
    "float": forms("""
        «number» «arithmetic» «float» ¦ «float» ** «small» ¦ «any» | float ¦ «float» | round(«small»)
        «number» | round(«small», 'ceil') ¦ «number» | round(method='floor') ¦ «number» | log(«int»)
        «number» | pow(«small») ¦ «number» | root(«count») ¦ («date» - «date»).total_seconds()
    """),
    "bool": forms("""
        «any» «comparison» «any» ¦ «number» «comparison» «number» «comparison» «number» ¦ «str» «comparison» «str»
        «list» «comparison» «list» ¦ «any» in «any» ¦ «str» not in «str» ¦ «key» in «dict» ¦ not «any» ¦ «any» | bool
        «any» is «type_test» ¦ «any» is not «type_test» ¦ «int» is odd ¦ «int» is divisibleby «small»
        «str» is match(«pattern») ¦ «str» is search(«pattern», multiline=true) ¦ «list» is contains(«any»)
        «version» is version(«version», '«comparison»') ¦ «version» is version(«version», '«comparison»', strict=true)
        «list» is any ¦ «list» is all ¦ «version» is version(«version», '«comparison»', version_type='semver')
        «version» is version(«version», '«comparison»', version_type='pep440') ¦ «list» is subset(«list»)
        «dict» is changed ¦ «dict» is failed ¦ «str».startswith(«str») ¦ «str».endswith(('a', 'd'), «small»)
        «str».isdigit() ¦ «str».isalpha() ¦ «str».istitle() ¦ «str».isspace() ¦ «str».isidentifier()
        moment «comparison» zoned ¦ day «comparison» day
    """),
    "list": forms("""
        [«any», «any»] ¦ («any», «any») ¦ «list» + «list» ¦ «list» * «small» ¦ «list»[«small»:]
        «list»[«small»:«small»:«small»] ¦ «any» | list ¦ «list» | sort ¦ «list» | reverse ¦ «list» | unique
        «list» | flatten ¦ «list» | flatten(«count», false) ¦ «list» | shuffle('s' ~ «str»)
        «list» | batch(«count», «any») ¦ «list» | slice(«count», 0) ¦ «list» | zip(«list»)
        «list» | zip_longest(«ints», fillvalue=0) ¦ «ints» | product(«words») ¦ «words» | permutations(2)
        «ints» | combinations(«count») ¦ «list» | select ¦ «list» | reject('none') ¦ «list» | select('defined')
        «list» | map('default', 0) ¦ «list» | map('string') ¦ «records» | map(attribute=«attribute»)
        «records» | map(attribute=«attribute», default=«any») ¦ «records» | groupby(«attribute») | map('list')
        «records» | subelements('groups', «flag») ¦ «dict».items() ¦ «dict».values() ¦ «dict» | dictsort(«flag»)
        «dict» | dictsort(by='value') ¦ «dict» | dict2items ¦ [«key»] | map('extract', «dict»)
        «str» | regex_findall(«pattern») ¦ «str» | regex_search(«pattern», '\\1') ¦ «str».partition(«str»)
        «path» | splitext ¦ «path» | win_splitdrive ¦ «any» | to_json | from_json ¦ «any» | to_yaml | from_yaml
        «str» | from_yaml ¦ «records» | «set_filter»(«records») ¦ query('nested', «list», «list»)
        query('together', «list», «list») ¦ query('indexed_items', «list») | map('list') ¦ query('dict', «dict»)
    """),
    "ints": forms("""
        range(«small») | list ¦ range(«small», «width», «small») | list
        «ints» | map('int') | «set_filter»(«ints» | map('int')) ¦ «ints» + «ints» ¦ «ints» | select('gt', «int»)
        «words» | map('int') ¦ «words» | map('length') ¦ «ints» | sort(reverse=«flag») ¦ [«int», «int»] | map('int')
        range(0, 300, «width») | list
    """),
    "words": forms("""
        «str».split() ¦ «str».split(«str», «small») ¦ «str».rsplit(none, «count») ¦ «str».splitlines(«flag»)
        «str» | split(',') ¦ «dict».keys() ¦ «words» | sort(«flag», «flag») ¦ «words» | unique(«flag»)
        «words» | «set_filter»(«words») | sort(case_sensitive=true) ¦ «words» | map('upper')
        «words» | select('match', «pattern») ¦ «words» | map('regex_replace', «pattern», «replacement») ¦ [«str», «str»]
        query('sequence', start=«small», end=«width», stride=«small», format=«percent»)
    """),
    "records": forms("""
        «records» | selectattr(«attribute») ¦ «records» | selectattr(«attribute», 'defined')
        «records» | rejectattr(«attribute», 'eq', «any») ¦ «records» | sort(attribute=«attribute»)
        «records» | sort(attribute='admin,name') ¦ «records» | unique(attribute=«attribute»)
        «records» | map('combine', «dict») ¦ [«records» | max(attribute=«attribute»)] ¦ «records» + «records»
    """),
    "dict": forms("""
        {«key»: «any», «str»: «any»} ¦ dict(a=«any») ¦ dict(«words» | zip(«list»)) ¦ dict(«dict», **«dict»)
        «dict» | combine(«dict») ¦ «dict» | combine(«dict», «dict», recursive=«flag», list_merge=«list_merge»)
        «dict» | dict2items | items2dict ¦ «dict».copy() ¦ «records» | items2dict('name', «attribute»)
        «records» | rekey_on_member(«attribute») ¦ «url» | urlsplit
    """),
    "odd": forms("""
        «odd»[«key»] ¦ «odd» | upper ¦ «odd».split() ¦ («odd») is string ¦ «str» | replace(«odd», '') ¦ half_list | sort
        half | to_json
    """),
    "date": forms("""
        «date» + («date» - «date») * «small» ¦ «date».replace(day=«width»)
        «date».strftime('%d %b %y %H%M') | to_datetime('%d %b %y %H%M')
    """),
}
