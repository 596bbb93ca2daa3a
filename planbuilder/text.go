package planbuilder

import (
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
)

// sql builds a template from a format in which each % stands for the next argument.
func sql(format string, arguments ...plan.Template) plan.Template {
	var b plan.Builder
	for i, text := range strings.Split(format, "%") {
		if i > 0 {
			b.Add(arguments[i-1]...)
		}
		b.Write(text)
	}
	return b.Template()
}

// listed joins templates, and puts a prefix before them if there are any.
func listed(prefix, separator string, elements []plan.Template) plan.Template {
	var b plan.Builder
	for _, element := range elements {
		b.Write(prefix)
		b.Add(element...)
		prefix = separator
	}
	return b.Template()
}

func mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}

func name(text string) plan.Template { return plan.Text(syntax.Name(text)) }
