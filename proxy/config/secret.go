package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Secret is a password, given in place, in a file or in an environment variable. Once the
// configuration is loaded, Password holds it.
type Secret struct {
	Password     string `key:"password"`
	PasswordFile Path   `key:"password_file"`
	PasswordEnv  string `key:"password_env"`
}

// read refuses an empty file or variable, which would leave an account open by accident.
func (s *Secret) read() error {
	switch {
	case s.PasswordFile == "" && s.PasswordEnv == "":
		return nil
	case s.Password != "" || s.PasswordFile != "" && s.PasswordEnv != "":
		return errors.New("give only one of password, password_file and password_env")
	case s.PasswordEnv != "":
		if s.Password = os.Getenv(s.PasswordEnv); s.Password == "" {
			return fmt.Errorf("password_env: variable %s is empty or not set", s.PasswordEnv)
		}
		return nil
	}
	text, err := os.ReadFile(string(s.PasswordFile))
	if err != nil {
		return fmt.Errorf("password_file: %w", err)
	}
	if s.Password = strings.TrimRight(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n"); s.Password == "" {
		return fmt.Errorf("password_file: %s is empty", s.PasswordFile)
	}
	return nil
}
