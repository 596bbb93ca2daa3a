//go:build clients

package clients

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

type Author struct {
	ID        uint
	Name      string `gorm:"size:40;index"`
	CreatedAt time.Time
	Books     []Book `gorm:"constraint:OnDelete:CASCADE"`
}

type Book struct {
	ID       uint
	AuthorID uint   `gorm:"not null;uniqueIndex:one_title"`
	Title    string `gorm:"size:40;uniqueIndex:one_title"`
	Pages    int
}

func TestGORM(t *testing.T) {
	t.Parallel()
	compareTranscripts(t, func(to target) string {
		config := to.Config(to.database)
		config.ParseTime = true
		db, err := gorm.Open(mysql.Open(config.FormatDSN()), &gorm.Config{
			Logger: logger.Discard, NamingStrategy: schema.NamingStrategy{SingularTable: true},
		})
		harness.Check(t, err)
		var transcript strings.Builder
		for _, step := range []func(*gorm.DB, *strings.Builder) error{gormMigrate, gormChange, gormNest, gormRead} {
			harness.Check(t, step(db, &transcript))
		}
		return transcript.String()
	})
}

func gormMigrate(db *gorm.DB, out *strings.Builder) error {
	// The second run reads the schema back, and must find nothing to do.
	if err := errors.Join(db.AutoMigrate(&Author{}, &Book{}), db.AutoMigrate(&Author{}, &Book{})); err != nil {
		return err
	}
	migrator := db.Migrator()
	tables, err := migrator.GetTables()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, migrator.CurrentDatabase(), len(tables), migrator.HasIndex(&Book{}, "one_title"), migrator.HasConstraint(&Author{}, "Books"))
	columns, err := migrator.ColumnTypes(&Book{})
	for _, column := range columns {
		generated, _ := column.AutoIncrement()
		fmt.Fprintln(out, column.Name(), column.DatabaseTypeName(), generated)
	}
	return err
}

func gormChange(db *gorm.DB, out *strings.Builder) error {
	var authors []Author
	for i, name := range []string{"Ann", "Bob", "Cy", "Di", "Ed", "Flo"} {
		authors = append(authors, Author{Name: name, Books: []Book{{Title: name + " I", Pages: 100 + i}, {Title: name + " II", Pages: 200}}})
	}
	if err := db.Create(&authors).Error; err != nil {
		return err
	}
	fmt.Fprintln(out, db.Create(&Book{AuthorID: authors[3].ID, Title: "Di I"}).Error)
	authors[3].Name = "Dinah"
	authors[4].Books[0].AuthorID = authors[5].ID
	fmt.Fprintln(out, db.Model(&Book{}).Where("pages >= ?", 200).Update("pages", gorm.Expr("pages + ?", 1)).RowsAffected)
	return errors.Join(db.Save(&authors[3]).Error, db.Save(&authors[4].Books[0]).Error, db.Delete(&authors[1]).Error)
}

func gormNest(db *gorm.DB, out *strings.Builder) error {
	return db.Transaction(func(outer *gorm.DB) error {
		if err := outer.Create(&Author{Name: "Kept"}).Error; err != nil {
			return err
		}
		fmt.Fprintln(out, outer.Transaction(func(inner *gorm.DB) error {
			return errors.Join(inner.Where("pages > 0").Delete(&Book{}).Error, errors.New("undo"))
		}))
		return nil
	})
}

func gormRead(db *gorm.DB, out *strings.Builder) error {
	var authors []Author
	err := db.Preload("Books", func(books *gorm.DB) *gorm.DB { return books.Order("title") }).Order("name").Limit(5).Offset(1).Find(&authors).Error
	for _, author := range authors {
		fmt.Fprintln(out, author.Name, time.Since(author.CreatedAt) < time.Hour)
		for _, book := range author.Books {
			fmt.Fprintln(out, " ", book.Title, book.Pages)
		}
	}
	return err
}
