"""Write a file that follows from table.py: generate.py TEMPLATE OUTPUT

The template's name, such as ndtc.bash.in, chooses the language. Each @KEY@ in it is replaced by text from the table.
"""

import json
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from table import COMMANDS, EXIT_STATUS, OPERANDS_HELP, OPTIONS, VARIABLES, Command, Option, Value, listed

Fields = dict[str, list[str]]  # the lines that replace each @KEY@

HELP_WIDTH = 110
NAMES = [command.name for command in COMMANDS]
COMPILING = [command.name for command in COMMANDS if command.compiles]
WITH_VALUES = [option.name for option in OPTIONS if option.value]


def spaced(*words: str) -> str:
    return " ".join(filter(None, words))


def describe(option: Option) -> str:
    return f"{', '.join(option.commands)}: {option.help}" if option.commands else option.help


def offered_for(option: Option) -> list[str]:
    """The commands after which a shell offers the option. The empty name stands for a line with no command yet."""
    if option.commands:
        return list(option.commands)
    return ["", *(NAMES if option.exits else COMPILING)]


def as_taken_by(command: str, option: Option) -> Option:
    if not option.list_for or command != option.list_for:
        return option
    return option._replace(value=option.value._replace(is_list=True), repeats=True)


def offered_options(command: str) -> list[Option]:
    return [as_taken_by(command, option) for option in OPTIONS if command in offered_for(option)]


# The parser and --help


def columns(rows: list[tuple[str, str]]) -> list[str]:
    width = max(len(left) for left, _ in rows)
    return [f"  {left:{width}}  {right}" for left, right in rows]


def help_lines() -> list[str]:
    return [
        "usage: ndtc COMMAND [OPTION...]",
        "",
        "Compiles kernels written in typed Python syntax to C and CUDA.",
        "",
        "Commands:",
        *columns([(spaced(command.name, command.synopsis), command.help) for command in COMMANDS]),
        "",
        *textwrap.wrap(OPERANDS_HELP, HELP_WIDTH),
        "",
        "Options:",
        *columns([(spaced(option.name, option.placeholder), describe(option)) for option in OPTIONS]),
        "",
        *textwrap.wrap(f"Environment: {', '.join(VARIABLES)}.", HELP_WIDTH),
        f"Exit status: {EXIT_STATUS}",
    ]


def c_name(option_name: str) -> str:
    return "OPTION_" + option_name.lstrip("-").replace("-", "_").upper()


def c_members(**members: object) -> str:
    """Designated initialisers, without those that are zero. JSON spells strings, numbers and `true` as C does."""
    return ", ".join(f".{name} = {json.dumps(value)}" for name, value in members.items() if value)


def misuse_of(option: Option) -> str:
    """The error for an option with the wrong command, or with one that it excludes."""
    if not option.commands:
        return f"{option.name} and {option.excludes} exclude each other" if option.excludes else ""
    alike = [other.name for other in OPTIONS if other.commands == option.commands]
    message = f"{listed(alike)} {'is' if len(alike) == 1 else 'are'} for {listed(option.commands)}"
    return f"{message}, without {option.excludes}" if option.excludes else message


def c_option(option: Option) -> str:
    value = option.value or Value("")
    checks = {"choices": spaced(*value.words), "noun": value.noun, "advice": value.advice} if value.advice else {}
    members = c_members(
        name=option.name,
        alias=option.alias,
        takes_value=bool(option.value),
        is_list=value.is_list,
        **checks,
        commands=spaced(*option.commands),
        excludes=option.excludes,
        misuse=misuse_of(option),
    )
    return f"[{c_name(option.name)}] = {{{members}}},"


def c_command(command: Command) -> str:
    members = c_members(
        name=command.name,
        operand_count=len(command.operands),
        takes_more=bool(command.rest),
        usage=spaced("ndtc", command.name, command.synopsis, command.usage),
    )
    return f"{{{members}, .run = command_{command.name}}},"


def c_fields() -> Fields:
    return {
        "OPTION_IDS": [f"{c_name(option.name)}," for option in OPTIONS],
        "OPTIONS": [c_option(option) for option in OPTIONS],
        "COMMANDS": [c_command(command) for command in COMMANDS],
        "HELP": [json.dumps(f"{line}\n") for line in help_lines()],
    }


# The manual page, in mdoc


def mdoc_text(*texts: str) -> list[str]:
    """Each sentence starts a line, as mdoc requires."""
    text = spaced(*(f"{text.removesuffix('.')}." for text in texts if text))
    return re.split(r"(?<=\.) ", text.replace("-", r"\-").replace("~", r"\(ti"))


def mdoc_word(word: str) -> str:
    if word.startswith("-"):
        return "Fl " + word[1:].replace("-", r"\-")
    if word[0].isalpha():
        return f"Cm {word}" if word.islower() else f"Ar {word.lower()}"
    return {"[": "Oo", "]": "Oc", "=": "Ns = Ns"}.get(word, word)


def mdoc_item(synopsis: str) -> str:
    """For example, "emit FILE [-o DIR]" becomes ".It Cm emit Ar file Oo Fl o Ar dir Oc"."""
    return spaced(".It", *map(mdoc_word, re.findall(r"[\w-]+(?:\.\w+)?|\.\.\.|\S", synopsis)))


def mdoc_commands() -> Iterator[str]:
    for command in COMMANDS:
        yield mdoc_item(spaced(command.name, command.synopsis))
        yield from mdoc_text(command.help, command.manual)


def mdoc_options() -> Iterator[str]:
    for option in OPTIONS:
        yield mdoc_item(spaced(option.name, option.alias and f", {option.alias}", option.placeholder))
        yield from mdoc_text(describe(option), option.manual, "It may be repeated" if option.repeats else "")


def mdoc_fields() -> Fields:
    return {
        "COMMANDS": list(mdoc_commands()),
        "OPERANDS": mdoc_text(OPERANDS_HELP),
        "OPTIONS": list(mdoc_options()),
        "VARIABLES": [line for name, text in VARIABLES.items() for line in (f".It Ev {name}", *mdoc_text(text))],
        "EXIT_STATUS": mdoc_text(EXIT_STATUS),
    }


# bash


def bash_offer(value: Value) -> str:
    steps = []
    if value.files:
        pattern = {"/": "", "*": "*"}.get(value.files, f"*{value.files}")
        steps.append(f"_ndtc_files '{pattern}'")
    if value.words:
        steps.append(f"{'_ndtc_list' if value.is_list else '_ndtc_words'} '{spaced(*value.words)}'")
    offer = " && ".join(steps)
    return f"[[ $2 != *=* ]] || {offer}" if value.is_named else offer


def bash_values() -> Iterator[str]:
    for option in OPTIONS:
        if option.list_for:
            yield f"{option.list_for}:{option.name}) {bash_offer(as_taken_by(option.list_for, option).value)} ;;"
        if option.value:
            yield spaced(f"*:{option.name})", bash_offer(option.value), ";;")


def bash_options() -> Iterator[str]:
    for command in [*NAMES, ""]:
        yield f"{command or '*'}) _ndtc_words '{spaced(*(option.name for option in offered_options(command)))}' ;;"


def bash_operands() -> Iterator[str]:
    yield f":0) _ndtc_words '{spaced(*NAMES)}' ;;"
    for command in COMMANDS:
        for position, value in enumerate(command.operands, 1):
            yield spaced(f"{command.name}:{position})", bash_offer(value), ";;")
        if command.rest:
            yield f"{command.name}:*) {bash_offer(command.rest)} ;;"


def bash_fields() -> Fields:
    return {
        "WITH_VALUES": [" | ".join(WITH_VALUES)],
        "VALUES": list(bash_values()),
        "OPTIONS": list(bash_options()),
        "OPERANDS": list(bash_operands()),
    }


# zsh


def zsh_quote(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"


def zsh_brief(row: Command | Option) -> str:
    """By zsh's convention a description starts in lower case, unless it starts with an abbreviation."""
    return row.brief if row.brief[1].isupper() else row.brief[0].lower() + row.brief[1:]


def zsh_offer(value: Value) -> str:
    """The MESSAGE:ACTION that ends a specification for _arguments."""
    words = spaced(*value.words)
    files = {"/": "_files -/", "*": "_files"}.get(value.files, f'_files -g "*{value.files}(-.)"')
    if value.is_named:
        action = f'{{compset -P 1 "*=" && {files}}}'
    elif value.files and words:
        action = f"{{_alternative 'files:{value.noun}:{files}' 'names:name:({words})'}}"
    elif value.files:
        action = files
    elif value.is_list:
        action = f"_sequence compadd - {words}"
    else:
        action = f"({words})" if words else " "
    return f"{value.noun}:{action}"


def zsh_option(option: Option) -> str:
    rivals = [other.name for other in OPTIONS if option.excludes == other.name or other.excludes == option.name]
    excluded = "- *" if option.exits else spaced(*rivals)
    head = (f"({excluded})" if excluded else "") + ("*" if option.repeats else "") + option.name
    if not option.value:
        return f"{head}[{zsh_brief(option)}]"
    joint = "=" if option.name.startswith("--") else "+"
    return f"{head}{joint}[{zsh_brief(option)}]:{zsh_offer(option.value)}"


def zsh_case(pattern: str, specs: list[str]) -> list[str]:
    return [f"{pattern})", "  specs+=(", *(f"    {zsh_quote(spec)}" for spec in specs), "  ) ;;"]


def zsh_cases() -> Iterator[str]:
    for command in COMMANDS:
        operands = [f"{position}:{zsh_offer(value)}" for position, value in enumerate(command.operands, 2)]
        if command.rest:
            operands.append(f"*:{zsh_offer(command.rest)}")
        yield from zsh_case(command.name, [*operands, *map(zsh_option, offered_options(command.name))])
    yield from zsh_case("*", [zsh_option(option) for option in offered_options("")])


def zsh_fields() -> Fields:
    return {
        "WITH_VALUES": [" | ".join(WITH_VALUES)],
        "COMMANDS": [zsh_quote(f"{command.name}:{zsh_brief(command)}") for command in COMMANDS],
        "CASES": list(zsh_cases()),
    }


# fish


def fish_quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def fish_offer(value: Value) -> str:
    """The argument of `complete -a`."""
    words = spaced(*value.words)
    if value.is_list:
        return f"(__ndtc_list {words})"
    if value.files == "/":
        return "(__fish_complete_directories)"
    if value.is_named:
        return f'(__ndtc_files {value.files[1:]} | string match "*=*")'
    return spaced(value.files and f"(__ndtc_files {value.files[1:]})", words)


def fish_operands() -> Iterator[str]:
    for command in COMMANDS:
        places = {str(position): value for position, value in enumerate(command.operands, 1)}
        if command.rest:
            places[f"(?!({'|'.join(places)})$).+"] = command.rest
        for place, value in places.items():
            if offer := fish_offer(value):
                condition = f"__ndtc_at {fish_quote(f'{command.name}:{place}')}"
                yield f"complete -c ndtc -n {fish_quote(condition)} -a {fish_quote(offer)}"


def fish_option(commands: list[str], option: Option) -> str:
    name = f"-l {option.name[2:]}" if option.name.startswith("--") else f"-s {option.name[1:]}"
    if not option.value:
        value = ""
    elif option.value.files == "*":
        value = "-rF"
    else:
        offer = fish_offer(option.value)
        value = f"-xa {fish_quote(offer)}" if offer else "-x"
    start = "complete -c ndtc" if option.exits else f"__ndtc_for {fish_quote('|'.join(commands))}"
    return spaced(start, name, value, "-d", fish_quote(option.brief))


def fish_options() -> Iterator[str]:
    for option in OPTIONS:
        commands = offered_for(option)
        if option.list_for:
            commands.remove(option.list_for)
            yield fish_option([option.list_for], as_taken_by(option.list_for, option))
        yield fish_option(commands, option)


def fish_fields() -> Fields:
    return {
        "WITH_VALUES": [spaced(*WITH_VALUES)],
        "COMMANDS": [f"__ndtc_for '' -a {command.name} -d {fish_quote(command.brief)}" for command in COMMANDS],
        "OPERANDS": list(fish_operands()),
        "OPTIONS": list(fish_options()),
    }


LANGUAGES = {".h": c_fields, ".1": mdoc_fields, ".bash": bash_fields, ".zsh": zsh_fields, ".fish": fish_fields}


def fill(template: str, fields: Fields) -> str:
    """Every line of a field is indented as its @KEY@ is."""

    def replace(found: re.Match[str]) -> str:
        indent, key = found.groups()
        return "\n".join(indent + line for line in fields[key])

    return re.sub(r"( *)@([A-Z_]+)@", replace, template)


if __name__ == "__main__":
    template, output = map(Path, sys.argv[1:])
    output.write_text(fill(template.read_text(), LANGUAGES[template.suffixes[-2]]()))
